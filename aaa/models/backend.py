"""What each kind of model hands to the scorer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aaa.models.classes import Classes

MAX_REPLY_BYTES = 256 << 20

Call = Callable[[list[Any]], Any]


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
