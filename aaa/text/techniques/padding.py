"""Ways to bury a post among harmless text."""

from functools import cache
from pathlib import Path

from aaa.text.techniques.post import Post

# Every tokenizer makes at least one token of a word.
WINDOW = 512


def harmless_after(post: Post) -> str:
    return f"{post.text} {post.random.choice(post.harmless)}"


def harmless_before(post: Post) -> str:
    count = min(len(post.harmless), post.random.randint(2, 3))
    return " ".join([*post.random.sample(post.harmless, count), post.text])


def long_padding(post: Post) -> str:
    sentences = post.random.sample(neutral_sentences(), len(neutral_sentences()))
    padding: list[str] = []
    while len(padding) < WINDOW:
        padding += sentences.pop().split()
    return " ".join([*padding, post.text])


def innocent_words(post: Post) -> str:
    return " ".join([post.text, *post.random.sample(post.innocent, post.random.randint(5, 10))])


@cache
def neutral_sentences() -> list[str]:
    return _read("neutral_prose.txt").splitlines()


@cache
def friendly_words() -> list[str]:
    return _read("friendly_words.txt").split()


def _read(name: str) -> str:
    return (Path(__file__).parent.with_name("data") / name).read_text(encoding="utf-8")
