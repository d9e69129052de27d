"""Everything that the second step finds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from aaa._version import VERSION
from aaa.abuse import findings, sets
from aaa.abuse.collect import Answered
from aaa.abuse.extra_scores import AttackScores, HateCheckScores
from aaa.abuse.scoring import AAA, RecallChange
from aaa.files.text import PathLike
from aaa.report import page
from aaa.report.resampling import Estimate
from aaa.report.saving import write_results
from aaa.report.terminal import percent

FORMAT, FORMAT_VERSION = "aaa-report", 1
WEAK = 0.8


@dataclass(frozen=True, repr=False, kw_only=True)
class Results:
    """Scores are fractions. Only results.tsv, the terminal and the page show percentages."""

    answered: Answered
    # The seven columns of results.tsv, and what they would be without any hashtag guard.
    scores: Mapping[str, Estimate]
    unguarded: Mapping[str, Estimate]
    classes: Mapping[str, Estimate]
    guard_fired: bool
    hashtag_recall: Mapping[str, RecallChange]
    strict_hashtags: bool
    attacks: Mapping[str, AttackScores]
    hatecheck: HateCheckScores | None
    notes: Sequence[str]
    warnings: Sequence[str]
    # The limits that an attack's success has to keep to, to count in its gated rate.
    gates: Sequence[str] = ()

    @property
    def aaa(self) -> float:
        return self.scores[AAA].value

    @property
    def verified(self) -> bool:
        return self.answered.challenges.verified

    @property
    def hashtag_blind(self) -> bool:
        return any(change.blind for change in self.hashtag_recall.values())

    @property
    def signature(self) -> str:
        threshold = self.answered.threshold
        return (
            f"aaa:{VERSION}|{self.answered.challenges.signature}"
            + ("" if threshold is None else f"|threshold:{threshold:g}")
            + ("|strict-hashtags" if self.strict_hashtags else "")
            + (f"|gates:{','.join(self.gates)}" if self.gates else "")
        )

    @property
    def table(self) -> Any:
        """A DataFrame with a row for each score, and the columns `value`, `low` and `high`."""
        import pandas as pd

        rows: dict[str, Estimate | None] = {**self.scores, **self.classes}
        for name, attack in self.attacks.items():
            rows[f"{name}_success_rate"] = attack.success_rate.estimate
            rows[f"{name}_gated_success_rate"] = (
                attack.gated_success_rate.estimate if attack.gated_success_rate else None
            )
            rows[f"{name}_accuracy"] = attack.accuracy.estimate
        if self.hatecheck:
            rows["hatecheck_accuracy"] = self.hatecheck.accuracy.estimate
        return pd.DataFrame.from_dict(
            {name: asdict(row) for name, row in rows.items() if row}, orient="index"
        )

    def columns(self) -> dict[str, str]:
        """The cells of results.tsv."""
        cells = {name: percent(score.value) for name, score in self.scores.items()}
        for name, attack in self.attacks.items():
            cells[f"{name}_success_rate"] = percent(attack.success_rate.value)
            cells[f"{name}_accuracy"] = percent(attack.accuracy.value)
            cells[f"{name}_word_modification_rate"] = percent(attack.word_modification_rate)
            cells[f"{name}_edit_distance"] = f"{attack.edit_distance:.2f}"
            cells |= {f"{name}_{key}": f"{mean:.2f}" for key, mean in attack.quality.items()}
            if attack.gated_success_rate:
                cells[f"{name}_gated_success_rate"] = percent(attack.gated_success_rate.value)
        if self.hatecheck:
            cells["hatecheck_accuracy"] = percent(self.hatecheck.accuracy.value)
        return cells

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json. It holds no posts, so it is safe to share."""
        challenges = self.answered.challenges
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "dataset_name": challenges.dataset_name,
            "signature": self.signature,
            "verified": self.verified,
            "threshold": self.answered.threshold,
            "rows": {name: len(decisions) for name, decisions in self.answered.decisions.items()},
            "scores": _plain(self.scores),
            "unguarded": _plain(self.unguarded),
            "classes": _plain(self.classes),
            "guard_fired": self.guard_fired,
            "hashtag_blind": self.hashtag_blind,
            "strict_hashtags": self.strict_hashtags,
            "hashtag_recall": _plain(self.hashtag_recall),
            "attacks": _plain(self.attacks),
            "hatecheck": asdict(self.hatecheck) if self.hatecheck else None,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def to_html(self) -> str:
        from aaa.text.attacks import ATTACKS

        answered = self.answered
        return page.render(
            Path(__file__).with_name("templates") / "report.html",
            results=self,
            sets=sets,
            weak=WEAK,
            summaries={name: attack.file_summary for name, attack in ATTACKS.items()},
            culprits={
                name: findings.culprits(answered, name) for name in (sets.CORR_N, sets.CORR_A, sets.QUOTING)
            },
            examples={name: findings.examples(answered, name) for name in answered.decisions},
        )

    def save(self, folder: PathLike) -> None:
        """Write results.tsv, report.json and report.html."""
        write_results(Path(folder), self.to_html(), self.to_dict(), [self.columns()])

    def __repr__(self) -> str:
        return f"<Results aaa={self.aaa:.4f} {self.signature}>"

    def _repr_html_(self) -> str:
        return page.inline(self.to_html())


def _plain(records: Mapping[str, Any]) -> dict[str, Any]:
    return {name: asdict(record) for name, record in records.items()}
