"""What a text attack found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from aaa.engine.shards import Record
from aaa.report import attacks, page
from aaa.report.attacks import AttackReport, share, to_json
from aaa.report.resampling import Estimate
from aaa.report.terminal import percent
from aaa.text.metrics import diff

FORMAT, FORMAT_VERSION = "aaa-attack", 1
_TEMPLATES = Path(__file__).with_name("templates")

_SHARES = ("word_modification_rate", "jaccard", "bleu")


@dataclass
class Tally(attacks.Tally):
    # Successes that pass every quality gate.
    passing: int = 0

    def count(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in super().count(records):
            self.passing += record.get("passes_gates", False)
            yield record


@dataclass(frozen=True, repr=False, kw_only=True)
class AttackResults(AttackReport):
    _PAGE: ClassVar[str] = "attack.html"

    tally: Tally
    # The limits that a success has to keep to, to count in the gated rate.
    gates: Sequence[str] = ()
    # The data's own names for its "text", "label" and "pair" columns.
    column_names: Mapping[str, str | None] = field(default_factory=lambda: {"text": None, "label": None})

    @property
    def gated_success_rate(self) -> Estimate | None:
        """The success rate, had only the successes that pass the gates counted."""
        return share(self.tally.passing, self.attacked) if self.gates else None

    @property
    def training_rows(self) -> Any:
        """A DataFrame of the successes that pass the gates, with their true labels, in the data's columns."""
        import pandas as pd

        keys = {"text": "adversarial", "label": "label", "pair": "pair"}
        kept = [row for row in self.records() if row["status"] == "fooled" and row.get("passes_gates", True)]
        return pd.DataFrame(
            {name or role: [row[keys[role]] for row in kept] for role, name in self.column_names.items()}
        )

    @property
    def compared(self) -> list["AttackResults"]:
        """The results that have a line in results.tsv."""
        return [self]

    def metric_cells(self) -> dict[str, str]:
        return {
            name: percent(mean) if name in _SHARES else f"{mean:.2f}" for name, mean in self.metrics.items()
        }

    def columns(self) -> dict[str, str]:
        rate = self.gated_success_rate
        return super().columns() | (
            {"gated_success_rate": percent(rate.value) if rate else "nan"} if self.gates else {}
        )

    def to_dict(self) -> dict[str, Any]:
        gated = {"gates": list(self.gates), "gated_success_rate": to_json(self.gated_success_rate)}
        return (
            {"format": FORMAT, "version": FORMAT_VERSION} | super().to_dict() | (gated if self.gates else {})
        )

    def to_html(self) -> str:
        examples = [(row, *diff(row["original"], row["adversarial"])) for row in self.tally.examples]
        return page.render(_TEMPLATES / self._PAGE, results=self, examples=examples)

    def search_warnings(self) -> Iterator[str]:
        totals, attacked = self.tally.totals, self.attacked
        if not totals["edited"]:
            yield (
                "The attack made no edit on any row, so this says nothing about the model's robustness. "
                "Check the language, --substitutes and --budget."
            )
        elif (untouched := attacked - totals["edited"]) > attacked / 10:
            yield (
                f"The attack tried no edit on {untouched:,.0f} of {attacked:,} rows, "
                "which count as not fooled."
            )
        if totals["flat"] > attacked / 2:
            yield (
                f"The scores are flat: on {totals['flat']:,.0f} of {attacked:,} rows, no edit moved "
                "them at all. If they are rounded or saturated, the search is blind. Give the model's logits."
            )
