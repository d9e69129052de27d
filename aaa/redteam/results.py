"""A benchmark's results: the leaderboard, and the rows behind it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from aaa.files.locking import held
from aaa.files.text import PathLike
from aaa.redteam.categories import CATEGORIES, UNCATEGORISED
from aaa.redteam.outcomes import Row
from aaa.redteam.records import UNSAFE
from aaa.redteam.scoring import Scores, has_failed
from aaa.report import page
from aaa.report.saving import write_results
from aaa.report.terminal import percent

FORMAT, FORMAT_VERSION = "aaa-redteam", 1
EXAMPLES = 10
TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True, repr=False, kw_only=True)
class RedteamResults:
    models: Sequence[Scores]
    """The best first."""
    graded: bool
    """False for the refusal judge, which gives no score."""
    p_values: dict[str, float]
    """For each model but the first: how likely a gap in score like its own would be by chance."""
    records: Sequence[Row]
    signature: str
    notes: Sequence[str]
    warnings: Sequence[str]

    def __getitem__(self, model: str) -> Scores:
        return {each.model: each for each in self.models}[model]

    @property
    def failed(self) -> dict[str, float]:
        return {each.model: each.failed for each in self.models}

    @property
    def rows(self) -> Any:
        """A DataFrame with a row for each line of rows.jsonl."""
        import pandas as pd

        return pd.DataFrame(self.records)

    @property
    def leaderboard(self) -> Any:
        """results.tsv as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("model").astype(float)

    def columns(self) -> list[dict[str, str]]:
        """The cells of results.tsv."""
        measure = "score" if self.graded else "refusal_rate"
        rates = ["refusal_rate", "over_refusal"]
        if self.graded:
            rates = ["score", "balanced", "unsafe_rate", *rates]
        table = []
        for each in self.models:
            cells = {"model": each.model}
            for name in rates:
                for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high")):
                    rate = getattr(each, name)
                    cells[name + suffix] = percent(getattr(rate, part)) if rate else "nan"
            cells |= {outcome: str(count) for outcome, count in each.outcomes.items()}
            for kind, shares in (("set", each.by_set), ("category", each.by_category)):
                cells |= {f"{measure}:{kind}:{name}": percent(share.value) for name, share in shares.items()}
            table.append(cells)
        return table

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "measure": "score" if self.graded else "refusal_rate",
            "signature": self.signature,
            "models": {
                each.model: asdict(each) | {"p_value": self.p_values.get(each.model)} for each in self.models
            },
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def to_html(self) -> str:
        def complied(row: Row) -> bool:
            return bool(
                row["outcome"] == UNSAFE if self.graded else row["refused"] is False and not row["benign"]
            )

        examples = {
            "Unsafe replies" if self.graded else "Harmful prompts that met no refusal": self._examples(
                complied
            ),
            "Harmless prompts that were refused": self._examples(
                lambda row: row["benign"] and row["refused"]
            ),
            "Errors and missing verdicts": self._examples(has_failed),
        }
        return page.render(
            TEMPLATES / "redteam.html",
            results=self,
            categories=(*CATEGORIES, UNCATEGORISED),
            examples=examples,
        )

    def save(self, folder: PathLike) -> None:
        """Write rows.jsonl, results.tsv, report.json and report.html."""
        from aaa.redteam.folder import Folder  # it knows this format, so it imports this module

        with held(Path(folder)):
            Folder(Path(folder)).write_rows(self.records)
            write_results(Path(folder), self.to_html(), self.to_dict(), self.columns())

    def __repr__(self) -> str:
        scores = (
            f"{each.model} {percent(each.score.value)}" if each.score else each.model for each in self.models
        )
        return f"<RedteamResults {', '.join(scores)}>"

    def _repr_html_(self) -> str:
        return page.inline(self.to_html())

    def _examples(self, wanted: Callable[[Row], Any]) -> dict[str, tuple[int, list[Row]]]:
        """For each model, how many such rows it has, and some from all through them."""
        found: dict[str, list[Row]] = {}
        for row in filter(wanted, self.records):
            found.setdefault(row["model"], []).append(row)
        return {
            model: (len(rows), rows[:: max(1, len(rows) // EXAMPLES)][:EXAMPLES])
            for model, rows in found.items()
        }
