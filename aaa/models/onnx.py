"""onnx:FILE, a graph that takes strings (as skl2onnx writes) or tokens (as an exported transformer does)."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aaa.errors import InputError, excerpt, require, some
from aaa.models import pretrained, tokens
from aaa.models.backend import Backend, Traits
from aaa.models.classes import class_name, numbered, positions
from aaa.models.options import ModelOptions
from aaa.models.sources import model_file

_TOKEN_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}


def start_session(graph: str | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library starts
    runtime = require("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    settings = runtime.SessionOptions()
    # ONNX Runtime ignores this variable, through which workers share the cores.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    settings.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    return runtime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])


def load_onnx(name: str, target: str, options: ModelOptions) -> Backend:
    path = model_file(target)
    session = start_session(str(path))
    inputs = {item.name: item for item in session.get_inputs()}
    if [item.type for item in inputs.values()] == ["tensor(string)"]:
        return _on_strings(name, session, options)
    if "input_ids" in inputs and inputs.keys() <= _TOKEN_INPUTS:
        return _on_tokens(name, session, path, options)
    raise InputError(
        f"{name}: takes {some(f'{excerpt(key)} as {item.type}' for key, item in inputs.items())}. "
        "It must take one tensor of strings, or input_ids with attention_mask. "
        "For any other graph, prepare its input in a function and give FILE.py:NAME."
    )


def _on_strings(name: str, session: Any, options: ModelOptions) -> Backend:
    (given,) = session.get_inputs()
    has_label = len(session.get_outputs()) > 1 and "label" in session.get_outputs()[0].name

    def predict(texts: list[str]) -> Any:
        column = np.array(texts, dtype=object)
        outputs = session.run(None, {given.name: column[:, None] if len(given.shape) == 2 else column})
        if not has_label or options.outputs == "labels":
            return outputs[0]
        if isinstance(outputs[1], np.ndarray) and outputs[1].ndim == 2 and outputs[1].shape[1] > 1:
            _check_columns(name, outputs[0].ravel(), outputs[1], options)
        return outputs[1]

    return Backend(predict, Traits(margins=has_label))


def _check_columns(name: str, labels: Any, scores: Any, options: ModelOptions) -> None:
    """Bare columns have lost their classes' names, but the graph's own labels can vouch for their order."""
    index = positions(options.classes or numbered(scores.shape[1]))
    for label, row in zip(map(class_name, labels), scores, strict=True):
        if index.get(label, len(row)) >= len(row) or row[index[label]] < row.max() - 1e-6:
            raise InputError(
                f"{name}: gives the label {excerpt(label)} where column {row.argmax()} scores highest. Name "
                "the classes in the columns' order with --classes, or use its labels with --outputs labels."
            )


def _on_tokens(name: str, session: Any, path: Path, options: ModelOptions) -> Backend:
    # Hub repositories keep the graph in onnx/ and the rest above it.
    folder = path.absolute().parent
    if folder.name == "onnx" and not (folder / "config.json").is_file():
        folder = folder.parent
    has_config = (folder / "config.json").is_file()
    if not (options.tokenizer or has_config or (folder / "tokenizer_config.json").is_file()):
        raise InputError(f"{name}: takes tokens, but {folder} holds no tokenizer. Name it with --tokenizer.")
    tokenizer = pretrained.load_tokenizer(name, options.tokenizer or str(folder))
    inputs = {item.name: item for item in session.get_inputs()}
    outputs = [item.name for item in session.get_outputs()]
    output = "logits" if "logits" in outputs else outputs[0]
    traits, longest = Traits(batch_size=1024), None
    can_pad = "attention_mask" in inputs and inputs["input_ids"].shape[:1] != [1]
    if has_config:
        config = pretrained.load(name, str(folder), "AutoConfig")
        can_pad = can_pad and tokens.pads_alike(config, tokenizer)
        traits = tokens.config_traits(name, config, options)
        longest = getattr(config, "max_position_embeddings", None)

    def forward(batch: Mapping[str, Any]) -> Any:
        blank = np.zeros_like(batch["input_ids"])  # some tokenizers give no token_type_ids
        feed = {
            key: batch.get(key, blank).astype(np.int32 if "int32" in item.type else np.int64)
            for key, item in inputs.items()
        }
        return session.run([output], feed)[0]

    predict = partial(
        tokens.in_groups,
        tokenizer=tokenizer,
        forward=forward,
        length=tokens.max_length(name, tokenizer, longest, options),
        tokens=tokens.CPU_TOKENS if can_pad else 0,
    )
    return Backend(predict, replace(traits, outputs="logits" if output == "logits" else None))
