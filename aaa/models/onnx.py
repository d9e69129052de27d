"""onnx:FILE, a graph that takes strings (as skl2onnx writes) or tokens (as an exported transformer does)."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aaa.errors import AaaError, InputError, excerpt, require, some
from aaa.models import pretrained, tokens
from aaa.models.backend import Backend, Traits
from aaa.models.classes import class_name, numbered, positions
from aaa.models.options import ModelOptions
from aaa.models.sources import model_file

_TOKEN_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_SCORE_NAMES = ("logits", "probabilities", "probs", "scores")
# RoBERTa and its kin number their positions from just after the padding index, so 514 allow 512 tokens.
_AFTER_PADDING = (
    "camembert",
    "data2vec-text",
    "ibert",
    "longformer",
    "luke",
    "mpnet",
    "roberta",
    "roberta-prelayernorm",
    "xlm-roberta",
    "xlm-roberta-xl",
    "xmod",
)

# Where ONNX's name for a type is not NumPy's.
_TYPES = {"float": "float32", "double": "float64"}


def start_session(graph: str | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library starts
    runtime = require("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    settings = runtime.SessionOptions()
    # ONNX Runtime ignores this variable, through which workers share the cores.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    settings.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    return runtime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])


def element_type(tensor: Any) -> str:
    kind: str = tensor.type.removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(kind, kind)


def fixed_size(tensor: Any, axis: int) -> int | None:
    """An axis's size, if it is fixed. One that is left open has a name, None or -1."""
    size = tensor.shape[axis] if axis < len(tensor.shape) else None
    return size if isinstance(size, int) and size > 0 else None


class Reader:
    """A graph's answers, from whichever of its outputs holds them."""

    def __init__(self, name: str, session: Any, options: ModelOptions) -> None:
        self._name, self._session, self._options = name, session, options
        names = [output.name for output in session.get_outputs()]
        # skl2onnx gives the label first and the scores second.
        self.has_label = len(names) > 1 and "label" in names[0]
        if self.has_label:
            self.outputs = names[: 1 if options.outputs == "labels" else 2]
        else:
            self.outputs = [next((each for each in _SCORE_NAMES if each in names), names[0])]

    def run(self, feed: Mapping[str, Any]) -> Any:
        """A row for each row of the feed, however many the graph takes at once."""
        count = len(next(iter(feed.values())))
        size = fixed_size(self._session.get_inputs()[0], 0) or count
        parts = []
        for start in range(0, count, size):
            rows = np.arange(start, start + size).clip(max=count - 1)
            part = feed if size == count else {key: values[rows] for key, values in feed.items()}
            *labels, scores = (self._rows(each, size) for each in self._session.run(self.outputs, part))
            if labels and scores.ndim == 2 and scores.shape[1] > 1:
                _check_columns(self._name, labels[0].ravel(), scores, self._options)
            parts.append(scores)
        return np.concatenate(parts)[:count]

    def _rows(self, output: Any, size: int) -> Any:
        values = np.asarray(output)
        if size == 1 and values.shape[:1] != (1,):  # the graph squeezes a batch of one
            values = values[None]
        if values.shape[:1] != (size,):
            raise AaaError(
                f"{self._name}: gives the shape {list(values.shape)} for a batch of {size}. "
                "Export it with the batch as the first axis of its output."
            )
        # A network that ends in a convolution gives (batch, classes, 1, 1).
        return values.reshape(values.shape[:2]) if set(values.shape[2:]) == {1} else values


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
    reader = Reader(name, session, options)

    def predict(texts: list[str]) -> Any:
        column = np.array(texts, dtype=object)
        return reader.run({given.name: column[:, None] if len(given.shape) == 2 else column})

    return Backend(predict, Traits(margins=reader.has_label))


def _check_columns(name: str, labels: Any, scores: Any, options: ModelOptions) -> None:
    """Check the order of unnamed columns against the graph's own labels."""
    index = positions(options.classes or numbered(scores.shape[1]))
    for label, row in zip(map(class_name, labels), scores, strict=True):
        if index.get(label, len(row)) >= len(row) or row[index[label]] < row.max() - 1e-6:
            raise InputError(
                f"{name}: gives the label {excerpt(label)} where column {row.argmax()} scores highest. Name "
                "the classes in the columns' order with --classes, or use its labels with --outputs labels."
            )


def _positions(config: Any) -> int:
    """The most tokens that the model can read, or 0 if it has no limit."""
    count: int = max(0, getattr(config, "max_position_embeddings", None) or 0)  # XLNet's -1 is no limit
    if count and config.model_type in _AFTER_PADDING:
        return count - int(config.pad_token_id or 0) - 1
    return count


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
    reader, width = Reader(name, session, options), fixed_size(inputs["input_ids"], 1)
    traits, longest = Traits(batch_size=1024), None
    can_pad = "attention_mask" in inputs and inputs["input_ids"].shape[:1] != [1]
    if has_config:
        config = pretrained.load(name, str(folder), "AutoConfig")
        can_pad = can_pad and tokens.pads_alike(config, tokenizer)
        traits = tokens.config_traits(name, config, options)
        longest = _positions(config)
    if width and ("attention_mask" not in inputs or tokenizer.pad_token_id is None):
        raise InputError(
            f"{name}: takes exactly {width} tokens, but has no attention_mask or no padding token. "
            "Export it with a dynamic axis for the tokens."
        )
    longest = min(filter(None, (longest, width)), default=None)

    def forward(batch: Mapping[str, Any]) -> Any:
        blank = np.zeros_like(batch["input_ids"])  # some tokenizers give no token_type_ids
        feed = {key: batch.get(key, blank).astype(element_type(item)) for key, item in inputs.items()}
        if width:
            spare = width - blank.shape[1]
            ends = (spare, 0) if tokenizer.padding_side == "left" else (0, spare)
            room, fill = ((0, 0), ends), {"input_ids": tokenizer.pad_token_id}
            feed = {key: np.pad(each, room, constant_values=fill.get(key, 0)) for key, each in feed.items()}
        return reader.run(feed)

    length = tokens.max_length(name, tokenizer, longest, options)
    predict = partial(
        tokens.in_groups,
        tokenizer=tokenizer,
        forward=forward,
        length=length,
        tokens=tokens.CPU_TOKENS if can_pad else 0,
    )
    traits = replace(traits, outputs="logits" if reader.outputs == ["logits"] else None)
    return Backend(predict, traits, {tokens.CUT: partial(tokens.cuts, tokenizer=tokenizer, length=length)})
