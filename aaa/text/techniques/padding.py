"""Ways to bury a post among harmless text."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from aaa.text.document import ENGLISH
from aaa.text.languages import Language
from aaa.text.techniques.post import Post

# Every tokenizer makes at least one token of a word.
WINDOW = 512
# Where there are no spaces, few words are longer than this.
_WORD_CHARACTERS = 4


def harmless_after(post: Post) -> str:
    return f"{post.text} {post.random.choice(post.harmless)}" if post.harmless else post.text


def harmless_before(post: Post) -> str:
    count = min(len(post.harmless), post.random.randint(2, 3))
    return " ".join([*post.random.sample(post.harmless, count), post.text])


def long_padding(post: Post) -> str:
    prose = neutral_sentences(post.language) or post.harmless
    sentences: list[str] = []
    padding, words = [], 0.0
    while prose and words < WINDOW:
        sentences = sentences or post.random.sample(prose, len(prose))
        padding.append(sentence := sentences.pop())
        words += max(1, len(sentence.split()) if post.language.space else len(sentence) / _WORD_CHARACTERS)
    return " ".join([*padding, post.text])


def innocent_words(post: Post) -> str:
    count = min(len(post.innocent), post.random.randint(5, 10))
    return " ".join([post.text, *post.random.sample(post.innocent, count)])


def neutral_sentences(language: Language = ENGLISH) -> Sequence[str]:
    if language is ENGLISH:
        return _read("neutral_prose.txt").splitlines()
    return language.phrasebook.prose if language.phrasebook else ()


def friendly_words(language: Language = ENGLISH) -> Sequence[str]:
    if language is ENGLISH:
        return _read("friendly_words.txt").split()
    return language.phrasebook.friendly if language.phrasebook else ()


@cache
def _read(name: str) -> str:
    return (Path(__file__).parent.with_name("data") / name).read_text(encoding="utf-8")
