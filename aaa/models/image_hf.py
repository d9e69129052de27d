"""hf:NAME, a transformers image classifier. Its preprocessing is redone in torch, to carry gradients."""

import json
import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from aaa.errors import InputError, require, some
from aaa.models.backend import Traits
from aaa.models.classes import class_name
from aaa.models.image_torch import Network
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions

# ConvNeXt's processor, which ResNets use too, crops only below this size.
_WARP_FROM = 384
_BICUBIC = 3


def load_network(
    name: str, target: str, options: ModelOptions, form: Form, given: NetworkOptions
) -> tuple[Network, Traits]:
    place = str(Path(target).expanduser()) if target.startswith("~") else target
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModelForImageClassification.from_pretrained(
        place, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name}: is not a trained image classifier: it has no weights for {some(missing, 3)}."
        )
    file = transformers.utils.cached_file(
        place, "preprocessor_config.json", _raise_exceptions_for_missing_entries=False
    )
    if file is None and not (given.mean and given.std):
        raise InputError(f"{name}: has no preprocessor_config.json. Give its --mean and --std.")
    steps = json.loads(Path(file).read_bytes()) if file else {}
    normalised = steps.get("do_normalize", True)
    default = NetworkOptions(
        model_range=(0, 255 * steps.get("rescale_factor", 1 / 255) if steps.get("do_rescale", True) else 255),
        mean=steps.get("image_mean", ()) if normalised else (),
        std=steps.get("image_std", ()) if normalised else (),
    )
    channels = getattr(model.config, "num_channels", 3)
    if form.shape[2] not in (1, channels):
        raise InputError(f"{name}: takes {channels}-channel images, but these have {form.shape[2]} channels.")
    device = torch.device(options.device or torch.accelerator.current_accelerator(True) or "cpu")
    model = (model.float() if device.type == "cpu" else model).to(device).eval().requires_grad_(False)
    network = Network(
        model, form, given, default=default, channels=channels, resize=partial(_fit, torch, steps)
    )
    names = [class_name(model.config.id2label[index]) for index in range(model.config.num_labels)]
    repeats = Counter(names)  # ImageNet has two classes called crane
    classes = tuple(f"{each} ({index})" if repeats[each] > 1 else each for index, each in enumerate(names))
    multi_label = model.config.problem_type == "multi_label_classification"
    return network, Traits(
        classes=classes if len(classes) > 1 else (), outputs="logits", multi_label=multi_label
    )


def _fit(torch: Any, steps: dict[str, Any], batch: Any) -> Any:
    """Resize and crop as the processor would. An image that has the final size is taken as prepared."""
    size = steps.get("size") if steps.get("do_resize", True) else None
    if not size:
        return batch
    crop = _sides(steps["crop_size"]) if steps.get("do_center_crop") and steps.get("crop_size") else None
    height, width = batch.shape[2:]
    edge = size.get("shortest_edge") if isinstance(size, dict) else None
    if steps.get("crop_pct") and (side := edge or _sides(size)[0]):
        size = side
        edge, crop = (int(side / steps["crop_pct"]), (side, side)) if side < _WARP_FROM else (None, None)
    if edge:
        short = min(height, width)
        resized = int(height * edge / short), int(width * edge / short)
    else:
        resized = _sides(size)
    if (height, width) == (crop or resized):
        return batch
    mode = "bicubic" if steps.get("resample") == _BICUBIC else "bilinear"
    batch = torch.nn.functional.interpolate(batch, resized, mode=mode, antialias=True).clamp(0, 255)
    rows, columns = crop or resized
    top, left = max(0, resized[0] - rows) // 2, max(0, resized[1] - columns) // 2
    return batch[:, :, top : top + rows, left : left + columns]


def _sides(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size["height"], size["width"])
