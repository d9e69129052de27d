"""Simplified Chinese. jieba segments it, and pypinyin reads it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from random import Random
from typing import Any
from warnings import catch_warnings

from aaa.errors import require
from aaa.text import characters
from aaa.text.languages import MULTILINGUAL_ENCODER, Language
from aaa.text.scripts import HAN_NEGATIONS, han_shapes
from aaa.text.spans import HAN, PROTECTED

_RUN = re.compile(rf"{PROTECTED}|(?P<han>[{HAN}]+)")
_NEGATIONS = HAN_NEGATIONS
_STOP_WORDS = frozenset(
    """
    的 地 得 了 着 过 吗 呢 吧 啊 呀 哦 嘛 啦 我 你 您 他 她 它 我们 你们 他们 她们 它们 自己
    这 那 这个 那个 这些 那些 这样 那样 是 在 有 和 与 及 或 而 但 但是 可是 不过 而且 并且 因为
    所以 如果 虽然 就 就是 也 都 还 又 才 把 被 让 给 对 从 向 于 为 以 之 其 个 一 一个 什么
    怎么 不是 没有
    """.split()  # noqa: SIM905
).union(_NEGATIONS)
_OPPOSITES = (
    "好坏 好差 好难 好烂 快慢 多少 大小 高低 长短 早晚 早迟 "
    "冷热 凉热 凉烫 香臭 新旧 软硬 咸淡 甜苦 贵廉 真假 对错 爱恨"
)
# The dictionary's rarest entries are mostly fragments and names.
_HOMOPHONES, _LEAST_COUNT = 5, 20


def _words(text: str) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(text):
        if not run["han"]:
            continue
        at = run.start()
        for word in _cut(run["han"]):
            yield at, at + len(word)
            at += len(word)


def _countable(text: str) -> str:
    """The text with a space on each side of each word. A hashtag keeps its mark."""
    cuts = [0, *(at for span in _words(text) for at in span if text[at - 1 : at] != "#"), len(text)]
    return " ".join(text[start:end] for start, end in pairwise(cuts) if start < end)


@lru_cache(maxsize=1 << 16)
def _cut(run: str) -> list[str]:
    return list(_segmenter().cut(run))


@cache
def _segmenter() -> Any:
    with catch_warnings(action="ignore"):  # its source has invalid escapes, and imports pkg_resources
        segmenter = require("jieba", "chinese").Tokenizer()
    # Its own start-up logs to stderr, and trusts a cache in the shared temporary folder.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


@cache
def _parts_of_speech() -> dict[str, str]:
    with _segmenter().get_dict_file() as file:
        return {word: tag[0] for word, _, tag in map(str.split, file.read().decode().splitlines())}


def _same_kind(word: str, other: str) -> bool:
    part = _parts_of_speech().get(word)
    # Another number or measure word is another fact.
    return part not in ("m", "q") and part in (None, _parts_of_speech().get(other))


def _reverses(word: str, other: str) -> bool:
    gone, new = set(word) - set(other), set(other) - set(word)
    return _NEGATIONS.isdisjoint(word) != _NEGATIONS.isdisjoint(other) or any(
        gone & set(pair) and new & set(pair) for pair in _OPPOSITES.split()
    )


def _respelt(word: str, others: Callable[[int], str]) -> list[str]:
    """The word with one character replaced. A negation is neither added nor removed."""
    return [
        word[:at] + other + word[at + 1 :]
        for at, char in enumerate(word)
        for other in ("" if char in _NEGATIONS else others(at))
        if other != char and other not in _NEGATIONS
    ]


def homophones(word: str) -> list[str]:
    # A character's reading can depend on its word.
    sounds = _read(word)
    return _respelt(word, lambda at: _sound_alikes().get(sounds[at], "").replace(word[at], "")[:_HOMOPHONES])


def look_alikes(word: str) -> list[str]:
    return _respelt(word, lambda at: han_shapes().get(word[at], ""))


def _read(word: str) -> list[str]:
    pypinyin = require("pypinyin", "chinese")
    return list(pypinyin.lazy_pinyin(word, style=pypinyin.Style.TONE3, errors=list))


@cache
def _sound_alikes() -> dict[str, str]:
    """The common characters for each syllable and tone, the commonest first."""
    table: dict[str, str] = defaultdict(str)
    counts = _segmenter().FREQ
    for char in sorted(han_shapes(), key=lambda char: (-counts.get(char, 0), char)):
        table[_read(char)[0]] += char
    return dict(table)


def _one_of(spell: Callable[[str], list[str]]) -> Callable[[str, Random], str]:
    return lambda word, random: random.choice(spell(word) or [word])


def _swap(word: str, random: Random) -> str:
    # Moving a negation changes what it denies.
    return characters.swap(word, random) if _NEGATIONS.isdisjoint(word) else word


_TYPOS = (_one_of(homophones), _one_of(look_alikes), _swap, characters.repeat)

LANGUAGE = Language(
    code="zh",
    name="Chinese",
    space="",
    words=_words,
    stop_words=_STOP_WORDS,
    is_word=lambda word: _segmenter().FREQ.get(word, 0) >= _LEAST_COUNT,
    reverses=_reverses,
    typos=_TYPOS,
    bugs=lambda word, random: [typo(word, random) for typo in _TYPOS[:3]],
    spellings={"homophones": homophones, "look-alikes": look_alikes},
    models={
        "encoder": MULTILINGUAL_ENCODER,
        "masked-lm": "google-bert/bert-base-chinese",
    },
    dialect="zh-CN",
    near=0.9,
    same_kind=_same_kind,
    countable=_countable,
    extra="chinese",
)
