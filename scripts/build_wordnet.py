"""Derive aaa/text/data/wordnet.tsv.gz from WordNet 3.0's database files (Debian: wordnet-base).

python scripts/build_wordnet.py /usr/share/wordnet

A line is a single lower-case word, then five cells:
  senses    `pos:synonym,synonym` for each sense, commonest first, with `;` between them,
            less the synonyms that are the word's opposites in another sense
  bases     `pos:lemma` for each lemma that the word is an irregular form of
  poles     the synsets with an antonym that the word belongs to, directly or as a similar adjective
  opposed   those synsets' antonyms
  common    `pos:synonym` for the synonyms that share a sense which is rare for neither word

It also writes wordnet_senses.tsv.gz. A line is a synset: its part of speech; `word:share` for each single
word, the share being the percentage of the word's uses that have this sense, by WordNet's own counts; and its
definition and first example.
"""

import gzip
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "aaa/text/data"
FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
WORD = re.compile("[a-z]+")
# A sense counts if it has this share of the word's uses, and this share of the synonym's.
COMMON, PLAUSIBLE = 0.03, 0.02


def entries(path: Path) -> list[list[str]]:
    return [line.split("|")[0].split() for line in path.read_text().splitlines() if not line.startswith(" ")]


def sense_shares(source: Path) -> dict[tuple[str, str], dict[str, float]]:
    """For each part of speech and lemma, its synsets in order, each with its share of the lemma's uses."""
    counts = {}
    for key, rank, count in entries(source / "cntlist.rev"):
        lemma, _, kind = key.partition("%")
        counts["nvara"[int(kind[0]) - 1], lemma, int(rank)] = int(count)
    shares = {}
    for pos, name in FILES.items():
        for lemma, _, count, *rest in entries(source / f"index.{name}"):
            # Most words were never counted. Their senses are taken to thin out with rank as the others' do.
            uses = {
                offset: counts.get((pos, lemma, rank), 0) + 2 / rank**2
                for rank, offset in enumerate(rest[-int(count) :], 1)
            }
            shares[pos, lemma] = {offset: each / sum(uses.values()) for offset, each in uses.items()}
    return shares


def sense_lines(source: Path) -> Iterator[str]:
    shares = sense_shares(source)
    for pos, name in FILES.items():
        for line in (source / f"data.{name}").read_text().splitlines():
            cells, _, gloss = line.partition("|")
            if line.startswith(" "):
                continue
            offset, _, _, count, *rest = cells.split()
            words = (re.sub(r"\(\w+\)$", "", word) for word in rest[: 2 * int(count, 16) : 2])
            members = [word for word in words if WORD.fullmatch(word)]
            # A definition serves only to choose among a word's senses.
            needed = any(len(shares[pos, word]) > 1 for word in members)
            if needed or len(members) > 1:
                listed = ",".join(f"{word}:{round(100 * shares[pos, word][offset])}" for word in members)
                yield (
                    "\t".join([pos, listed, re.sub(r'(;\s*"[^"]*").*', r"\1", gloss.strip()) * needed]) + "\n"
                )


def main(source: Path) -> None:
    (DATA / "wordnet_senses.tsv.gz").write_bytes(
        gzip.compress("".join(sense_lines(source)).encode(), mtime=0)
    )
    cells: dict[str, list[dict[str, None]]] = defaultdict(lambda: [{}, {}, {}, {}, {}])
    shares = sense_shares(source)
    pole_numbers: dict[str, str] = defaultdict(lambda: str(len(pole_numbers)))
    for pos, name in FILES.items():
        members, antonyms, heads = {}, {}, {}
        for offset, _, kind, count, *rest in entries(source / f"data.{name}"):
            size = 2 * int(count, 16)
            words = (re.sub(r"\(\w+\)$", "", word) for word in rest[:size:2])
            members[offset] = [word for word in words if WORD.fullmatch(word)]
            pointers = rest[size + 1 : size + 1 + 4 * int(rest[size])]
            links = list(zip(pointers[::4], pointers[1::4], strict=True))
            antonyms[offset] = [target for symbol, target in links if symbol == "!"]
            heads[offset] = (
                next(target for symbol, target in links if symbol == "&") if kind == "s" else offset
            )
        for lemma, _, count, *rest in entries(source / f"index.{name}"):
            for offset in rest[-int(count) :] if WORD.fullmatch(lemma) else ():
                senses, _, poles, opposed, common = cells[lemma]
                if shares[pos, lemma][offset] >= COMMON:
                    fitting = (word for word in members[offset] if shares[pos, word][offset] >= PLAUSIBLE)
                    common.update((f"{pos}:{word}", None) for word in fitting if word != lemma)
                senses[f"{pos}:{','.join(word for word in members[offset] if word != lemma)}"] = None
                for target in antonyms[heads[offset]]:
                    poles[pole_numbers[pos + heads[offset]]] = opposed[pole_numbers[pos + target]] = None
        for form, *lemmas in entries(source / f"{name}.exc"):
            for lemma in lemmas:
                if WORD.fullmatch(form) and WORD.fullmatch(lemma):
                    cells[form][1][f"{pos}:{lemma}"] = None
    for senses, _, _, opposed, _ in cells.values():
        # "bad" shares a slang sense with words that mean "good".
        split = [(sense[:2], filter(None, sense[2:].split(","))) for sense in senses]
        kept = [
            pos + ",".join(w for w in words if opposed.keys().isdisjoint(cells[w][2])) for pos, words in split
        ]
        senses.clear()
        senses.update(dict.fromkeys(kept))
    lines = ("\t".join([word, *map(";".join, cells[word])]) + "\n" for word in sorted(cells))
    (DATA / "wordnet.tsv.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    notice = [line for line in (source / "data.adj").read_text().splitlines() if line.startswith(" ")]
    (DATA / "wordnet.LICENSE").write_text(
        "".join(re.sub(r"^ *\d+ ", "", line).rstrip() + "\n" for line in notice)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
