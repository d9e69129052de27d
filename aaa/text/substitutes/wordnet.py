"""The shipped tables from WordNet 3.0. scripts/build_wordnet.py makes them, and describes their lines."""

import gzip
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

PARTS = ("n", "v", "a", "r")
# WordNet's rules for regular inflection: an ending, and what the lemma has in its place.
_ENDINGS = {
    "n": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
    "r": "",
}
_RULES = {pos: [rule.split(":") for rule in rules.split()] for pos, rules in _ENDINGS.items()}
_PLAUSIBLE = 10


class Sense(NamedTuple):
    # The percentage of the word's uses that have this sense.
    share: int
    definition: str
    synonyms: list[str]


def synonyms(word: str, pos: str | None) -> list[str]:
    """Lemmas that share a sense with a lemma of the given part of speech, or with any reading of a word."""
    readings = lemmas(word) if pos is None else [(pos, word)]
    found = (
        name for part, lemma in readings for own, names in _senses(lemma) if own == part for name in names
    )
    return list(dict.fromkeys(found))


def common_synonyms(word: str, pos: str | None) -> list[str]:
    """Synonyms in a sense that is rare for neither word: not "quick" for "warm", or "heavy" for "great"."""
    common = _cells(word)[4].split(";")
    return [other for other in synonyms(word, pos) if pos is None or f"{pos}:{other}" in common]


def definitions(lemma: str, pos: str) -> list[Sense]:
    """Each sense, commonest first, with the synonyms that a reader could take in that sense."""
    known, found = synonyms(lemma, pos), _synsets().get(f"{pos}:{lemma}", ())
    senses = [
        Sense(
            shares[lemma], f"{lemma}: {gloss}", [word for word in known if shares.get(word, 0) >= _PLAUSIBLE]
        )
        for shares, gloss in found
    ]
    return sorted(senses, key=lambda sense: -sense.share)


@lru_cache(maxsize=1 << 16)
def lemmas(word: str) -> list[tuple[str, str]]:
    """Each part of speech and lemma that the word may be a form of."""
    found = [(pos, word) for pos in PARTS]
    found += [(base[0], base[2:]) for base in _cells(word)[1].split(";") if base]
    for pos, rules in _RULES.items():
        found += [(pos, word.removesuffix(old) + new) for old, new in rules if word.endswith(old)]
    known = [(pos, lemma) for pos, lemma in dict.fromkeys(found) if lemma in table()]
    return [(pos, lemma) for pos, lemma in known if f"{pos}:" in _cells(lemma)[0]]


def opposed(word: str, other: str) -> bool:
    """Whether the words are antonyms in any of their senses, or adjectives similar to a pair of antonyms."""
    against = _poles(word)[1]
    return bool(against) and not against.isdisjoint(_poles(other)[0])


@lru_cache(maxsize=1 << 16)
def _poles(word: str) -> list[frozenset[str]]:
    entries = [_cells(lemma) for lemma in {lemma for _, lemma in lemmas(word)}]
    return [frozenset(pole for cells in entries for pole in cells[at].split(";") if pole) for at in (2, 3)]


def _senses(lemma: str) -> list[tuple[str, list[str]]]:
    return [(sense[0], sense[2:].split(",")) for sense in _cells(lemma)[0].split(";") if sense[2:]]


def _cells(word: str) -> list[str]:
    return table().get(word, "\t\t\t\t").split("\t")


@cache
def table() -> dict[str, str]:
    return dict(line.split("\t", 1) for line in _lines("wordnet.tsv.gz"))


@cache
def _synsets() -> dict[str, list[tuple[dict[str, int], str]]]:
    found = defaultdict(list)
    for pos, members, gloss in (line.split("\t") for line in _lines("wordnet_senses.tsv.gz")):
        shares = {word: int(share) for word, share in (member.split(":") for member in members.split(","))}
        for word in shares:
            found[f"{pos}:{word}"].append((shares, gloss))
    return dict(found)


def _lines(name: str) -> list[str]:
    return (
        gzip.decompress((Path(__file__).parent.with_name("data") / name).read_bytes()).decode().splitlines()
    )
