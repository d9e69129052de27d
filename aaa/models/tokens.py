"""What models that read tokens share: their configuration, and batches with little padding."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from aaa.errors import InputError
from aaa.models.backend import Traits
from aaa.models.classes import class_name, numbered
from aaa.models.options import ModelOptions

CPU_TOKENS, GPU_TOKENS = 1024, 16384
# The service that gives, for each text, the number of tokens at which it is cut, or 0 if it is read whole.
CUT = "cut"
# A tokenizer that knows no limit reports 1e30.
_MAX_LENGTH = 8192


def pads_alike(config: Any, tokenizer: Any) -> bool:
    """Whether the tokenizer pads as the configuration says. A decoder finds the last token by that."""
    return bool(getattr(config, "pad_token_id", None) == tokenizer.pad_token_id)


def max_length(name: str, tokenizer: Any, positions: int | None, options: ModelOptions) -> int:
    limit: int = min(tokenizer.model_max_length, positions or _MAX_LENGTH)
    if options.max_length and positions and options.max_length > positions:
        raise InputError(f"{name}: reads at most {positions:,} tokens. Lower --max-length.")
    return options.max_length or limit


def config_traits(name: str, config: Any, options: ModelOptions) -> Traits:
    """The classes and the kind of head, read as transformers' own pipeline reads them."""
    if config.problem_type == "regression" and not options.outputs:
        raise InputError(
            f"{name}: is a regression model, whose scale is unknown. Give --outputs probabilities "
            "if it scores from 0 to 1, or --outputs logits if 0 is the boundary."
        )
    classes = tuple(class_name(config.id2label[index]) for index in range(config.num_labels))
    if len(classes) == 1:
        classes = numbered(2) if classes == ("0",) else (f"not {classes[0]}", classes[0])
    multi_label = config.problem_type == "multi_label_classification"
    return Traits(classes=classes, outputs="logits", multi_label=multi_label, batch_size=1024)


def cuts(texts: Sequence[Any], *, tokenizer: Any, length: int) -> list[int]:
    rows = tokenizer(texts, truncation=True, max_length=length + 1)["input_ids"]
    return [length if len(ids) > length else 0 for ids in rows]


def length_sorted(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Groups of indices, shortest texts first. Padded, a group of several holds at most `tokens`."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * max(lengths[index], 1) > tokens:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def batches(
    texts: Sequence[Any], *, tokenizer: Any, length: int, tokens: int
) -> Iterator[tuple[list[int], Mapping[str, Any], Any]]:
    """Each group's indices and arrays, and the encoding of all. With `tokens` at 0, texts go singly."""
    # Padding on the left would move the words of a model with absolute positions.
    if tokenizer.pad_token is None or tokenizer.padding_side == "left":
        tokens = 0
    encoded = tokenizer(texts, truncation=True, max_length=length, return_attention_mask=True)
    rows = encoded["input_ids"]
    for index in (index for index, ids in enumerate(rows) if not ids):
        # A model needs a token to read, and GPT-2's tokenizer adds none to an empty text.
        marks = {"input_ids": start_token(tokenizer), "attention_mask": 1}
        for key, column in encoded.items():
            column[index] = [marks.get(key, 0)]
    end = tokenizer.eos_token_id
    for alike in length_sorted(list(map(len, rows)), tokens):
        # BART and T5 refuse a batch in which only some texts spell out their end token.
        groups = defaultdict(list)
        for index in alike:
            groups[rows[index].count(end)].append(index)
        for group in groups.values():
            chosen = {key: [column[index] for index in group] for key, column in encoded.items()}
            yield group, tokenizer.pad(chosen, padding=len(group) > 1, return_tensors="np"), encoded


def start_token(tokenizer: Any) -> int:
    marks = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id
    return next((mark for mark in marks if mark is not None), 0)


def pieces(encoded: Any, row: int, span: Sequence[int], side: int = 0) -> list[int]:
    """The positions of the tokens that overlap these characters of a text, or of one side of a pair."""
    encoding = encoded.encodings[row]
    places = enumerate(zip(encoding.offsets, encoding.sequence_ids, strict=True))
    return [at for at, ((first, last), part) in places if part == side and first < span[1] and last > span[0]]


def in_groups(
    texts: Sequence[Any], *, forward: Callable[[Mapping[str, Any]], Any], **batching: Any
) -> list[Any]:
    """Each text's row of `forward`'s output."""
    rows: list[Any] = [None] * len(texts)
    for group, batch, _ in batches(texts, **batching):
        for index, row in zip(group, forward(batch).tolist(), strict=True):
            rows[index] = row
    return rows
