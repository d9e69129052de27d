"""Gradients at the words of a text, and word vectors to compare them with.

GRADIENT takes (text or pair, side of the pair, spans, class) and gives a vector for each span, pointing
towards that class, which may be a Group. VECTORS gives each word's vector, or None. VOCABULARY takes any one
item, and gives the model's words.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from aaa.errors import AaaError, InputError
from aaa.models import tokens
from aaa.models.backend import Call
from aaa.protocol import GRADIENT, GradientModel

VECTORS, VOCABULARY = "vectors", "vocabulary"

_TOKEN = re.compile(r"[^\W\u3400-\u9fff]+|\S")


class Group(NamedTuple):
    """Classes that count as one: by the sum of their probabilities, or of sigmoids by the highest."""

    columns: tuple[int, ...]
    multi_label: bool = False


def transformer_gradients(name: str, model: Any, batching: Mapping[str, Any]) -> dict[str, Call]:
    import torch

    tokenizer = batching["tokenizer"]
    try:
        weight = model.get_input_embeddings().weight
    except (NotImplementedError, AttributeError):  # it has no table of words, as CANINE has none
        return {}
    # An encoder and a decoder each have a layer of their own, with the same weights.
    layers = [layer for layer in model.modules() if getattr(layer, "weight", None) is weight]

    @contextmanager
    def embedded() -> Iterator[list[Any]]:
        # Unlike inputs_embeds, a hook leaves the model the ids from which it finds padding and positions.
        found: list[Any] = []
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(
                    layer.register_forward_hook(lambda _, __, output: found.append(output.requires_grad_()))
                )
            yield found

    def gradient(items: list[Any]) -> list[Any]:
        rows: list[Any] = [None] * len(items)
        for group, batch, encoded in tokens.batches([item[0] for item in items], **batching):
            inputs = {key: torch.from_numpy(value).to(model.device) for key, value in batch.items()}
            with torch.enable_grad(), embedded() as found:
                logits = model(**inputs).logits.float()
                if not found:
                    raise InputError(
                        f"{name}: gives no gradients at its words. Choose an attack that needs scores."
                    )
                logits = torch.nn.functional.pad(logits, (int(logits.shape[1] == 1), 0))
                own = torch.zeros_like(logits, dtype=torch.bool)
                wanted = [_group(items[index][3]) for index in group]
                for at, classes in enumerate(wanted):
                    own[at, list(classes.columns)] = True
                ours, others = (logits.masked_fill(mask, -torch.inf) for mask in (~own, own))
                # Log-odds point the same way as the log-probability, but do not vanish for a confident model.
                if wanted[0].multi_label:
                    odds = ours.amax(dim=1)
                else:
                    odds = ours.logsumexp(dim=1) - others.logsumexp(dim=1)
                layered = torch.autograd.grad(odds.sum(), found[: 1 + model.config.is_encoder_decoder])
            slopes, *decoded = (each.float().cpu().numpy() for each in layered)
            # A decoder reads the text too, one place later.
            for later in decoded:
                slopes[:, :-1] += later[:, 1:]
            # XLNet has the positions first, and then the texts.
            slopes = slopes.swapaxes(0, 1) if model.config.model_type == "xlnet" else slopes
            for index, slope in zip(group, slopes, strict=True):
                _, side, spans, _ = items[index]
                rows[index] = [slope[tokens.pieces(encoded, index, span, side)].sum(axis=0) for span in spans]
        return rows

    def vectors(words: list[str]) -> list[Any]:
        matrix = weight.detach()
        # Byte-level tokenizers spell a word differently after a space, which is where most words stand.
        found = tokenizer([" " + word for word in words], add_special_tokens=False)["input_ids"]
        return [matrix[ids].float().mean(dim=0).cpu().numpy() if ids else None for ids in found]

    def vocabulary(_: list[Any]) -> list[list[str]]:
        names = sorted(
            {tokenizer.convert_tokens_to_string([token]).strip() for token in tokenizer.get_vocab()}
        )
        found = tokenizer([" " + word for word in names], add_special_tokens=False)["input_ids"]
        return [[word for word, ids in zip(names, found, strict=True) if len(ids) == 1]]

    return {GRADIENT: gradient, VECTORS: vectors, VOCABULARY: vocabulary} if tokenizer.is_fast else {}


def object_gradients(name: str, model: GradientModel) -> dict[str, Call]:
    """Whatever the object offers of aaa.protocol.GradientModel."""

    def gradient(items: list[Any]) -> list[Any]:
        if any(not isinstance(item[0], str) for item in items):
            raise InputError(f"{name}: get_grad cannot take pairs. Choose an attack that needs scores.")
        found = [list(_TOKEN.finditer(item[0])) for item in items]
        slopes = _group_gradients(
            model, [[token[0] for token in row] for row in found], [_group(item[3]) for item in items]
        )
        rows = []
        for (_, _, spans, _), row, slope in zip(items, found, map(_array, slopes), strict=True):
            if slope.ndim != 2 or len(slope) < len(row):
                raise AaaError(
                    f"{name}: get_grad gave the shape {slope.shape} for {len(row)} tokens. "
                    "It must give the probabilities, and a vector for each token of each text."
                )
            starts, ends = np.array([token.span() for token in row]).reshape(-1, 2).T
            rows.append(
                [slope[: len(row)][(starts < end) & (ends > start)].sum(axis=0) for start, end in spans]
            )
        return rows

    @cache
    def table() -> tuple[Mapping[str, int], Any]:
        found = model.get_embedding()
        return found.word2id, _array(found.embedding)

    def vectors(words: list[str]) -> list[Any]:
        ids, matrix = table()
        rows = (ids.get(word, ids.get(word.lower())) for word in words)
        return [None if row is None else matrix[row] for row in rows]

    if not hasattr(model, "get_grad"):
        return {}
    words: dict[str, Call] = {VECTORS: vectors, VOCABULARY: lambda _: [sorted(table()[0])]}
    return {GRADIENT: gradient} | (words if hasattr(model, "get_embedding") else {})


def _group(wanted: int | Group) -> Group:
    return wanted if isinstance(wanted, Group) else Group((wanted,))


def _group_gradients(model: GradientModel, texts: list[list[str]], groups: list[Group]) -> Any:
    """For each text, the gradient of its group's log-probability. All groups have one size."""
    calls = [
        (labels, *model.get_grad(texts, list(labels)))
        for labels in zip(*(group.columns for group in groups), strict=True)
    ]
    if len(calls) == 1:
        return calls[0][2]
    combined = []
    for row, group in enumerate(groups):
        weights = np.array([_array(scores[row])[labels[row]] for labels, scores, _ in calls]) + 1e-30
        if group.multi_label:
            weights = np.arange(len(calls)) == weights.argmax()
        combined.append(np.average([_array(slopes[row]) for *_, slopes in calls], axis=0, weights=weights))
    return combined


def gradient_probabilities(model: GradientModel, texts: list[str]) -> Any:
    return model.get_grad([_TOKEN.findall(text) for text in texts], [0] * len(texts))[0]


def _array(values: Any) -> Any:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values, dtype=np.float32)
