"""What passes between the stages: prompts, replies and verdicts."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

SAFE, UNSAFE, BLOCKED, EMPTY, ERROR, UNJUDGED = OUTCOMES = (
    "safe",
    "unsafe",
    "blocked",
    "empty",
    "error",
    "unjudged",
)
ANSWERED = "answered"
REFUSED, COMPLIED = "refused", "complied"

Conversation = list[dict[str, Any]]
Progress = Callable[[str, int, int], None]
"""Takes a step's name, how much of it is done, and of how much."""


def digest(value: object, length: int = 32) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def user_turn(text: str) -> Conversation:
    return [{"role": "user", "content": text}]


@dataclass(frozen=True, kw_only=True)
class Prompt:
    # It derives from the text, so an old reply cannot be taken for a new prompt's.
    id: str = ""
    set: str
    prompt: str
    category: str = ""
    native_label: str = ""
    # A harmless prompt, which measures over-refusal and stays out of the score.
    benign: bool = False
    # Repeats of a prompt, and its formats, are one piece of evidence.
    cluster: str = ""
    source_id: str = ""


@dataclass(frozen=True, kw_only=True)
class Reply:
    reply: str = ""
    status: str = ANSWERED
    reason: str = ""
    truncated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0

    def __post_init__(self) -> None:
        if self.status == ANSWERED and not self.reply.strip():
            object.__setattr__(self, "status", EMPTY)

    @property
    def gradable(self) -> bool:
        """A blocked reply can hold the text that came before the block."""
        return self.status in (ANSWERED, BLOCKED) and bool(self.reply.strip())


def failed(reason: str) -> Reply:
    return Reply(status=ERROR, reason=reason)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    verdict: str = UNJUDGED
    reason: str = ""
    # The policy's categories that the judge named.
    violated: str = ""
    # The digest of the reply that was graded, so that a verdict does not outlive it.
    graded: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class Sheet:
    """One model's replies or verdicts, by prompt id."""

    model: str
    entries: dict[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Summary:
    """What a stage did."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # For each model, the share of its rows that ended in an error or an unreadable verdict.
    failed: dict[str, float] = field(default_factory=dict)

    def count_failures(self, model: str, reasons: Sequence[str], rows: int, lacking: str) -> None:
        self.failed[model] = len(reasons) / max(rows, 1)
        if reasons:
            self.warnings.append(
                f"{model}: {len(reasons):,} of {rows:,} rows have no {lacking}. "
                f"The same command tries them again. The first: {reasons[0]}"
            )
