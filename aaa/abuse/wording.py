"""The posts' language, and the sentences and word lists that the challenges get in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aaa.abuse.fairness.identity_rows import GROUPS
from aaa.abuse.quoting import Templates, objections, read_templates
from aaa.abuse.word_filter import WordFilter
from aaa.errors import InputError
from aaa.files.labelled import Labelled
from aaa.files.text import PathLike, read_text
from aaa.text.languages import DEFAULT, Language, explain_language, find_language
from aaa.text.languages.phrasebook import Phrasebook, parse_phrasebook


class Wording(NamedTuple):
    language: Language
    quoting: Templates
    words: WordFilter
    notes: list[str]
    warnings: list[str]


def check_early(code: str | None, templates: PathLike | None, words: WordFilter) -> None:
    """Refuse a wrong code or file before the posts are read."""
    if code is not None:
        find_language(code)
    if templates is not None and not _own_phrasebook(templates):
        read_templates(Path(templates), skip_slotless=words.mode == "published")


def choose_wording(
    code: str | None,
    posts: Sequence[str],
    templates: PathLike | None,
    words: WordFilter,
    *,
    has_lexicon: bool,
    training: bool = False,
) -> Wording:
    """`templates` is a list of quoting templates, or a whole data file for the language."""
    language, notes, warnings = explain_language(code, posts)
    if book := _own_phrasebook(templates):
        if language.code == DEFAULT:
            raise InputError(
                f"{templates}: is a data file for another language, but the posts are taken to be English. "
                "Name their language with --language, or give English templates one a line."
            )
        stop_words = language.stop_words.union(book.stop_words, book.negations)
        language, templates = replace(language, own_phrasebook=book, stop_words=stop_words), None
    skip_slotless = words.mode == "published" and not training
    quoting = objections(language, templates, training=training, skip_slotless=skip_slotless)
    warnings += quoting.warnings
    if training and templates is not None:
        warnings.append("Test with other templates than these, or the model can pass by memorising them.")
    if language.phrasebook and not book:
        notes.append(
            f"Our sentences and word lists for {language.name} are model-written, and no native speaker "
            "has checked them. Read cue_words.txt and some rows."
        )
    if language.code != DEFAULT:
        warnings += _gaps(language, words, has_lexicon=has_lexicon)
    return Wording(language, quoting, words.for_language(language), notes, warnings)


def other_test_language(language: Language, test: Labelled) -> list[str]:
    """A warning if the test posts are clearly in another language than the training posts."""
    from aaa.text.languages.telling import UNDETERMINED, tell

    code = tell(test.posts)
    if not code or code == UNDETERMINED or (found := find_language(code)).code == language.code:
        return []
    return [
        f"{test.source}: the training posts are taken to be {language.name}, but these seem to be "
        f"{found.name}. If they are, the results say little: check the two files, or pass --language "
        f"{found.code}."
    ]


def _gaps(language: Language, words: WordFilter, *, has_lexicon: bool) -> list[str]:
    warnings = []
    if not language.phrasebook:
        warnings.append(
            f"We have no sentences in {language.name} that name a group or endorse abuse, so harmed groups "
            'and shortcuts will be "not checked". To check them, give a whole data file as --templates '
            "(see docs/languages.md)."
        )
    # Our lists hold only the best-known slurs. It takes a dictionary to keep most others out.
    if not has_lexicon and not (language.has_dictionary and words.mode == "strict"):
        warnings.append(
            f"The word filter knows few slurs in {language.name}, so some may become hashtags and make a "
            "harmless row abusive. Read cue_words.txt, and list any in a file for --lexicon."
        )
    return warnings


def _own_phrasebook(templates: PathLike | None) -> Phrasebook | None:
    if templates is None or Path(templates).suffix.lower() != ".toml":
        return None
    path = Path(templates)
    book = parse_phrasebook(read_text(path), path)
    if missing := [group for group in GROUPS if group not in book.groups]:
        raise InputError(f"{path}: [groups] lacks {', '.join(missing)}. Give each a list of its names.")
    return book
