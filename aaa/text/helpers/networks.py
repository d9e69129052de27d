"""Loading a transformers model as a helper, and running it on length-sorted batches."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from aaa.errors import AaaError, InputError, require, some
from aaa.models import tokens

_LENGTH = 512


@dataclass(frozen=True)
class Network:
    model: Any
    tokenizer: Any

    def batches(self, texts: Sequence[Any], length: int = _LENGTH) -> Iterator[tuple[list[int], Any, Any]]:
        """Each group's indices and tensors, and the encoding of all the texts."""
        import torch

        device, tokenizer = self.model.device, self.tokenizer
        most = tokens.CPU_TOKENS if device.type == "cpu" else tokens.GPU_TOKENS // 4
        length = min(length, tokenizer.model_max_length)
        for group, batch, encoded in tokens.batches(texts, tokenizer=tokenizer, length=length, tokens=most):
            yield group, {key: torch.from_numpy(value).to(device) for key, value in batch.items()}, encoded

    def each(self, texts: Sequence[Any], forward: Callable[[Any], Any], length: int = _LENGTH) -> list[Any]:
        """Each text's row of what `forward` makes of its batch."""
        rows: dict[int, Any] = {}
        for group, inputs, _ in self.batches(texts, length):
            rows.update(zip(group, forward(inputs), strict=True))
        return [rows[index] for index in range(len(texts))]


@lru_cache(maxsize=6)
def load_network(role: str, name: str, kind: str) -> Network:
    """`kind` is one of transformers' Auto classes."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    place = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        tokenizer = tokens.load_tokenizer(f"--helper {role}", transformers, place)
        model, report = getattr(transformers, kind).from_pretrained(
            place, trust_remote_code=False, output_loading_info=True, dtype=torch.float32
        )
    except InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise AaaError(
            f"Cannot load the {role} {name} ({cause}). Name a folder or another model with --helper "
            f"{role}=NAME."
        ) from None
    # transformers fills missing weights with random numbers. Nothing here uses a bare encoder's pooler.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(
            f"--helper {role}={name}: has no weights for {some(missing, 3)}. "
            "Give a model that was trained as one."
        )
    device = torch.accelerator.current_accelerator(True) or "cpu"
    return Network(model.to(device).eval().requires_grad_(False), tokenizer)
