"""Several attacks on the same rows: side by side, and what at least one of them breaks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aaa.engine.shards import Record
from aaa.engine.trial import BUDGET, ERROR, FOOLED, RESISTED, SKIPPED
from aaa.report.saving import write_results
from aaa.text.results import AttackResults

ANY, SUMMARY = "any", "at least one of the attacks"

# A row that one attack did not finish may yet be breakable, so it has not resisted.
_PRECEDENCE = (FOOLED, ERROR, BUDGET, RESISTED, SKIPPED)


@dataclass(frozen=True, repr=False, kw_only=True)
class CombinedResults(AttackResults):
    """Its own figures are for the attacks together: a row is fooled if any of them fooled it."""

    _PAGE = "combined.html"

    attacks: Mapping[str, AttackResults]

    @property
    def table(self) -> Any:
        """A DataFrame with a row for each attack and one for any, as in results.tsv."""
        import pandas as pd

        return pd.DataFrame([each.columns() for each in self.compared]).set_index("attack").astype(float)

    @property
    def compared(self) -> list[AttackResults]:
        return [*self.attacks.values(), self]

    @property
    def warnings(self) -> list[str]:
        """Each attack's, with those that all share given once."""
        lists = {name: results.warnings for name, results in self.attacks.items()}
        shared = [text for text in next(iter(lists.values())) if all(text in each for each in lists.values())]
        return shared + [
            f"{name}: {text}" for name, texts in lists.items() for text in texts if text not in shared
        ]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "attacks": {name: results.to_dict() for name, results in self.attacks.items()}
        }

    def save_report(self, folder: Path) -> None:
        write_results(folder, self.to_html(), self.to_dict(), [each.columns() for each in self.compared])


def merged(attacks: Mapping[str, AttackResults]) -> Iterator[Record]:
    """For each row, the success that passes the gates with the fewest edits. Queries and seconds add up."""
    for records in zip(*(results.records() for results in attacks.values()), strict=True):
        name, best = min(zip(attacks, records, strict=True), key=lambda each: _rank(each[1]))
        yield best | {
            "queries": sum(record["queries"] for record in records),
            "first_success": _first_success(records),
            "edited": any(record["edited"] for record in records),
            "seconds": round(sum(record["seconds"] for record in records), 6),
            "attack": name if best["status"] == FOOLED else None,
            "fooled_by": [
                name for name, record in zip(attacks, records, strict=True) if record["status"] == FOOLED
            ],
        }


def _rank(record: Record) -> tuple[int, bool, float]:
    return (
        _PRECEDENCE.index(record["status"]),
        not record.get("passes_gates"),
        record["metrics"].get("edit_distance", 0),
    )


def _first_success(records: Iterable[Record]) -> int | None:
    """As if the attacks had run one after another."""
    spent = 0
    for record in records:
        if record["status"] == FOOLED:
            return int(spent + record["first_success"])
        spent += record["queries"]
    return None
