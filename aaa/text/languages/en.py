"""English."""

import re
from random import Random

from aaa.text import characters
from aaa.text.english import NEGATIONS, NEGATIVE_PREFIXES, STOP_WORDS
from aaa.text.languages import Language
from aaa.text.spans import PROTECTED
from aaa.text.substitutes import wordnet

# The first form is only a quicker way to match most words.
_LETTERS = r"(?:[a-zA-Z]{2,}+(?![\u0300-\u036f])|(?:[^\W\d_][\u0300-\u036f]*+){2,}+)(?!\w|['’]\w)"
_TOKEN = re.compile(rf"(?=[\w@&\[<.+-])(?:{PROTECTED}|({_LETTERS})|\w[\w\u0300-\u036f]*(?:['’]\w+)*)")
_ARTICLE = re.compile(r"\b(an?)\s+$", re.IGNORECASE)
_VOWEL_SOUND = re.compile(
    r"(?!uni[cfoqstv]|us[aeu]|ut[eio]|ubi|ur[aei]|eu|ewe|on[ce]e?$)[aeiou]|hour|hono|hones|heir"
)


def _words(text: str) -> list[tuple[int, int]]:
    """Two or more letters, outside contractions."""
    return [match.span() for match in _TOKEN.finditer(text) if match.lastindex]


def _reverses(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    return (
        word in NEGATIONS
        or (long.endswith(short) and long.removesuffix(short).rstrip("-") in NEGATIVE_PREFIXES)
        or (long.endswith("less") and long[:-4] == short.removesuffix("ful"))
        or not NEGATIONS.isdisjoint(other.split())
        or "n't" in other
        or wordnet.opposed(word, other)
    )


def _bugs(word: str, random: Random) -> list[str]:
    return [
        characters.insert(word, random, " ") if len(word) < 6 else word,
        characters.delete(word, random, inner=True),
        characters.swap(word, random, inner=True) if len(word) > 4 else word,
        random.choice(characters.look_alikes(word) + characters.keyboard_slips(word) or [word]),
    ]


def _follows(before: str, word: str) -> bool:
    article = _ARTICLE.search(before, max(0, len(before) - 8))
    return not article or bool(_VOWEL_SOUND.match(word)) == (len(article[1]) == 2)


LANGUAGE = Language(
    code="en",
    name="English",
    space=" ",
    words=_words,
    stop_words=STOP_WORDS,
    is_word=lambda word: bool(wordnet.lemmas(word)),
    reverses=_reverses,
    typos=(characters.swap, characters.substitute, characters.delete, characters.insert),
    bugs=_bugs,
    spellings={"keyboard": characters.keyboard_slips, "look-alikes": characters.look_alikes},
    models={
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "entailment": "cross-encoder/nli-MiniLM2-L6-H768",
        "masked-lm": "google-bert/bert-base-uncased",
        "language-model": "openai-community/gpt2",
        "autoencoder": "facebook/bart-base",
        "grammar": "harper",
    },
    dialect="en-US",
    near=0.45,
    follows=_follows,
)
