"""What each kind of model hands to the scorer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aaa.errors import AaaError
from aaa.models.classes import Classes
from aaa.models.pacing import Pace

MAX_REPLY_BYTES = 256 << 20

Call = Callable[[list[Any]], Any]


class Rejected(AaaError):
    """A service gives no answer for this batch, but may for other texts."""

    def __init__(self, name: str, reason: str = "", cure: str = "") -> None:
        # A copy that comes from another process is made from the whole message.
        super().__init__(f"{name}: {reason}. {cure}" if reason else name)
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a model says about itself, so that it need not be worked out."""

    classes: Classes = ()
    outputs: str | None = None
    multi_label: bool = False
    margins: bool = False
    """Its logits rank the classes, but their softmax is no probability."""
    batch_size: int = 256


@dataclass(frozen=True)
class Backend:
    predict: Call
    traits: Traits = field(default_factory=Traits)
    services: Mapping[str, Call] = field(default_factory=dict)
    """What else it can do, such as give gradients. Each takes a list, and gives a result for each item."""
    pace: Pace | None = None
    """For a service. Its `predict` makes one attempt, from any thread, and may raise Transient."""
