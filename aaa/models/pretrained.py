"""The one way in which aaa loads anything with transformers, from the hub or a folder.

`name` is what messages call the model, and `target` is the hub name or folder that the user gave.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from aaa.errors import AaaError, InputError, excerpt, require, some

_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # For pickled weights, transformers would ask a public service to open a pull request that converts
    # them, and then download them a second time.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    # Without torch, as for onnx:, importing transformers gives a warning.
    "TRANSFORMERS_VERBOSITY": "error",
}
_WEIGHTS = [
    name + index for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")
]
_PURPOSES = {
    "AutoModelForCausalLM": "language model",
    "AutoModelForImageClassification": "image classifier",
    "AutoModelForMaskedLM": "masked language model",
    "AutoModelForSeq2SeqLM": "encoder-decoder",
    "AutoModelForSequenceClassification": "text classifier",
}
# These heads' weights have the same names as the wanted one's, so none would be missing.
_OTHER_HEADS = {
    "AutoModelForCausalLM": ("ForMaskedLM", "ForPreTraining"),
    "AutoModelForSequenceClassification": ("ForTokenClassification", "ForMultipleChoice"),
}
# Older releases saved these, though the model does not read them.
_SPARE = ("pooler.", "position_ids", "masked_bias", "attn.bias")

# With no handler set up, Python writes a warning's bare text to stderr.
_log = logging.getLogger("aaa")


def locate(name: str, target: str) -> str:
    """The folder or hub name. Call it before a library that reads the hub is imported."""
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    # A shell does not expand the tilde after a prefix such as hf:.
    source = os.path.expanduser(target)  # noqa: PTH111, Path would drop a leading ./
    if Path(source).is_file():
        raise InputError(f"{name}: is a file. Give the folder that save_pretrained wrote, or a hub name.")
    if (source.startswith((".", "~")) or Path(source).is_absolute()) and not Path(source).is_dir():
        raise InputError(f"{name}: no such folder. Give the one that save_pretrained wrote, or a hub name.")
    return source


def load(name: str, target: str, kind: str, **settings: Any) -> Any:
    """What from_pretrained gives. `kind` is one of transformers' Auto classes."""
    source = locate(name, target)
    transformers = _library()
    with _explained(name, source):
        return getattr(transformers, kind).from_pretrained(source, **{"trust_remote_code": False, **settings})


def load_tokenizer(name: str, target: str, **settings: Any) -> Any:
    tokenizer = load(name, target, "AutoTokenizer", **settings)
    # Without its files, transformers makes a tokenizer for which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name}: {target} holds no tokenizer. Save it there with save_pretrained.")
    return tokenizer


def load_model(
    name: str, target: str, kind: str, *, device: str | None = None, to_train: bool = False, **settings: Any
) -> Any:
    """The model on its device, frozen and whole. One `to_train` is not frozen, and may lack its head."""
    source = locate(name, target)
    torch = require("torch", "transformers")
    try:
        chosen = torch.empty(0, device=device or torch.accelerator.current_accelerator(True) or "cpu").device
    except (RuntimeError, AssertionError, ImportError) as error:  # each kind of device has its own
        raise InputError(
            f"--device {device}: torch cannot use it ({_first_line(error)}). Give one such as cpu or cuda:0."
        ) from None
    _announce(source, settings)
    # On a CPU, half precision is slower, and its output changes with the batch size.
    settings.setdefault("dtype", "float32" if chosen.type == "cpu" else "auto")
    model, report = load(name, target, kind, **settings, output_loading_info=True)
    _check_weights(name, kind, model, report, to_train)
    with _explained(name, source):
        model = model if "device_map" in settings else model.to(chosen)
    return model if to_train else model.eval().requires_grad_(False)


def positions(model: Any) -> int | None:
    """The most tokens that the model can read, if it has a limit."""
    count: int = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
    for name, module in model.named_modules():
        # RoBERTa and its kin number their positions from just after the padding index.
        if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
            return count - int(module.padding_idx) - 1
    return count if count > 0 else None


def _library() -> Any:
    transformers, hub = require("transformers", "transformers"), import_module("huggingface_hub.utils")
    transformers.logging.set_verbosity_error()
    hub.logging.set_verbosity_error()
    if transformers.logging.is_progress_bar_enabled():
        # This hides "Loading weights", but takes the hub's download bars with it.
        transformers.logging.disable_progress_bar()
        hub.enable_progress_bars()
    return transformers


def _announce(source: str, settings: dict[str, Any]) -> None:
    """Say that a download begins, since the hub draws its bars only on a terminal or in a notebook."""
    _library()
    hub = import_module("huggingface_hub")
    if Path(source).is_dir() or hub.constants.HF_HUB_OFFLINE:
        return
    cache = settings.get("cache_dir") or hub.constants.HF_HUB_CACHE
    try:
        kept = [
            hub.try_to_load_from_cache(source, file, cache, settings.get("revision")) for file in _WEIGHTS
        ]
    except ValueError:  # it is no hub name, as loading will say
        return
    if not any(isinstance(path, str) for path in kept):
        _log.warning("Fetching %s from the Hugging Face Hub. It will be kept in %s.", source, cache)


def _check_weights(name: str, kind: str, model: Any, report: dict[str, Any], to_train: bool) -> None:
    """Refuse missing or spare weights. transformers fills or drops them, and the answers look real."""
    purpose = _PURPOSES.get(kind, "model")
    # transformers 4 lists the names alone, and 5 each with its shapes.
    mismatched = (each if isinstance(each, str) else each[0] for each in report["mismatched_keys"])
    missing = {*report["missing_keys"], *mismatched}
    if to_train:
        missing = {key for key in missing if key.startswith(f"{model.base_model_prefix}.")}
    if to_train or kind == "AutoModel":  # only a classifier's head reads the pooler
        missing = {key for key in missing if "pooler." not in key}
    if missing:
        raise InputError(
            f"{name}: is not a trained {purpose}: it has no weights for {some(sorted(missing), 3)}. "
            "Give a model that was trained as one."
        )
    if to_train:
        return
    saved_as = model.config.architectures or ()
    if saved_as and all(each.endswith(_OTHER_HEADS.get(kind, ())) for each in saved_as):
        raise InputError(
            f"{name}: is a {saved_as[0]}, not a {purpose}. Give a model that was trained as one."
        )
    spare = sorted(key for key in report["unexpected_keys"] if not any(part in key for part in _SPARE))
    if spare and kind.endswith("Classification"):
        _log.warning(
            "%s: has weights that %s does not use: %s. If it has layers of its own, give it as FILE.py:NAME.",
            name,
            type(model).__name__,
            some(spare, 3),
        )


@contextmanager
def _explained(name: str, source: str) -> Iterator[None]:
    try:
        yield
    except AaaError:
        raise
    except Exception as error:  # the hub, the file formats and torch each have errors of their own
        raise InputError(f"{name}: {_reason(source, error)}") from error


def _reason(source: str, error: BaseException) -> str:
    if isinstance(error, ImportError) and "timm" in str(error):
        return 'is a timm model, and timm is not installed. In the checkout, run: pip install ".[timm]"'
    errors = import_module("huggingface_hub.errors")
    # transformers turns each of the hub's errors into an OSError.
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, errors.GatedRepoError):
            return f"{source} is gated. Accept its terms on the Hugging Face Hub, and set HF_TOKEN."
        if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError):
            return (
                f"{excerpt(source, 200)} is neither a folder nor a model on the Hugging Face Hub. "
                "Check the name. A private model needs HF_TOKEN."
            )
        if isinstance(cause, errors.LocalEntryNotFoundError):
            return (
                f"{excerpt(source, 200)} is neither a folder nor in the cache, and the Hugging Face Hub "
                "did not give it. Check the name, the network and HF_HUB_OFFLINE, or give a folder."
            )
        cause = cause.__cause__
    if Path(source).is_dir() and not any(Path(source).glob("*config.json")):
        return "cannot be loaded, as it holds no config.json. Give the folder that save_pretrained wrote."
    return (
        f"cannot be loaded ({_first_line(error)}). Give a hub name, or a folder that save_pretrained wrote."
    )


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300].rstrip(".") or type(error).__name__
