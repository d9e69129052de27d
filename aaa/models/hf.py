"""hf:NAME, a transformers text classifier from the hub or a folder."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from aaa.errors import InputError, require, some
from aaa.models import tokens
from aaa.models.backend import Backend
from aaa.models.options import ModelOptions
from aaa.models.word_gradients import transformer_gradients


def load_hf(name: str, target: str, options: ModelOptions) -> Backend:
    place = str(Path(target).expanduser()) if target.startswith("~") else target
    if (place.startswith(".") or Path(place).is_absolute()) and not Path(place).is_dir():
        raise InputError(f"{name}: no such folder. Give the one that save_pretrained wrote, or a hub name.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        place, trust_remote_code=False, output_loading_info=True
    )
    # transformers fills missing weights with random numbers, and the answers would look real.
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name}: is not a trained text classifier: it has no weights for {some(missing, 3)}. "
            "Give a model that was fine-tuned for sequence classification."
        )
    if options.outputs not in (None, "logits") and model.config.problem_type != "regression":
        raise InputError(f"{name}: gives logits, not {options.outputs}. Leave --outputs out.")
    traits = tokens.config_traits(name, model.config, options)
    tokenizer = tokens.load_tokenizer(name, transformers, options.tokenizer or place)
    device = torch.device(options.device or torch.accelerator.current_accelerator(True) or "cpu")
    on_cpu = device.type == "cpu"
    model = (model.float() if on_cpu else model).to(device).eval().requires_grad_(False)

    def forward(batch: Mapping[str, Any]) -> Any:
        with torch.inference_mode():
            inputs = {key: torch.from_numpy(value).to(device) for key, value in batch.items()}
            return model(**inputs).logits

    # A decoder finds a text's last token by the padding that its configuration names.
    can_pad = getattr(model.config, "pad_token_id", None) == tokenizer.pad_token_id
    batching = {
        "tokenizer": tokenizer,
        "length": tokens.max_length(name, tokenizer, _positions(model), options),
        "tokens": (tokens.CPU_TOKENS if on_cpu else tokens.GPU_TOKENS) if can_pad else 0,
    }
    predict = partial(tokens.in_groups, forward=forward, **batching)
    return Backend(predict, traits, transformer_gradients(name, model, batching))


def _positions(model: Any) -> int | None:
    count: int = getattr(model.config, "max_position_embeddings", None) or 0
    for name, module in model.named_modules():
        # RoBERTa and its kin number their positions from just after the padding index.
        if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
            return count - int(module.padding_idx) - 1
    return count if count > 0 else None
