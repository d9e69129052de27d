"""Loading a transformers model as a helper, and running it on length-sorted batches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from aaa.models import pretrained, tokens

_LENGTH = 512
_DEVICE = ContextVar[str | None]("device", default=None)


@dataclass(frozen=True, eq=False)
class Network:
    model: Any
    tokenizer: Any
    # The most tokens that it is given at once.
    length: int

    def batches(self, texts: Sequence[Any], length: int = _LENGTH) -> Iterator[tuple[list[int], Any, Any]]:
        """Each group's indices and tensors, and the encoding of all the texts."""
        import torch

        device, tokenizer = self.model.device, self.tokenizer
        most = tokens.CPU_TOKENS if device.type == "cpu" else tokens.GPU_TOKENS // 4
        length = min(length, self.length)
        for group, batch, encoded in tokens.batches(texts, tokenizer=tokenizer, length=length, tokens=most):
            yield group, {key: torch.from_numpy(value).to(device) for key, value in batch.items()}, encoded

    def each(self, texts: Sequence[Any], forward: Callable[[Any], Any], length: int = _LENGTH) -> list[Any]:
        """Each text's row of what `forward` makes of its batch."""
        rows: dict[int, Any] = {}
        for group, inputs, _ in self.batches(texts, length):
            rows.update(zip(group, forward(inputs), strict=True))
        return [rows[index] for index in range(len(texts))]


@contextmanager
def on_device(device: str | None) -> Iterator[None]:
    """The helpers that are loaded meanwhile go to this device. With None, to a GPU if there is one."""
    before = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(before)


def load_network(role: str, name: str, kind: str) -> Network:
    """Load a helper's model and tokenizer. `kind` is one of transformers' Auto classes."""
    return _load(role, name, kind, _DEVICE.get())


@lru_cache(maxsize=6)
def _load(role: str, name: str, kind: str, device: str | None) -> Network:
    source = f"--helper {role}={name}"
    # Full precision on a GPU too, so that rounding can hide a batch's shape.
    model = pretrained.load_model(source, name, kind, device=device, dtype="float32")
    tokenizer = pretrained.load_tokenizer(source, name)
    length = min(_LENGTH, tokenizer.model_max_length, pretrained.positions(model) or _LENGTH)
    return Network(model, tokenizer, length)
