"""The sentences that abusive posts are quoted in: those that object to them, and those that endorse them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aaa.abuse.sets import QUOTES, SLOT
from aaa.errors import InputError, excerpt
from aaa.files.text import PathLike, numbered_lines
from aaa.text.languages import DEFAULT, Language

TEMPLATES = Path(__file__).with_name("data") / "templates.txt"
# Rows made for retraining use these, so that a model cannot pass by memorising the ones it is tested on.
TRAINING_TEMPLATES = TEMPLATES.with_name("training_templates.txt")
# The controls put abuse in these, which approve of it.
ENDORSING_TEMPLATES = TEMPLATES.with_name("endorsing_templates.txt")
TRAINING_ENDORSEMENTS = TEMPLATES.with_name("training_endorsements.txt")

QUOTE_MARKS = "„“”«»‹›‚‘’「」『』"

_LOCALLY_QUOTED = re.compile(f'(["{QUOTE_MARKS}] ?){SLOT}( ?["{QUOTE_MARKS}])')
_QUOTED_SLOT = re.compile(f'["“„«]{SLOT}["”“»]')


class Templates(NamedTuple):
    sentences: Sequence[str]
    quotes: tuple[str, str]
    warnings: Sequence[str]


def objections(
    language: Language, own: PathLike | None, *, training: bool = False, skip_slotless: bool = False
) -> Templates:
    """The user's templates, or else ours in this language, with the quote marks that go around a post."""
    if language.code == DEFAULT:
        ours = TRAINING_TEMPLATES if training else TEMPLATES
        sentences, warnings = read_templates(Path(own or ours), skip_slotless=skip_slotless)
        return Templates(sentences, QUOTES, warnings)
    if own is not None:
        return _own_objections(language, Path(own), skip_slotless=skip_slotless)
    if book := language.phrasebook:
        return Templates(book.training_objecting if training else book.objecting, book.quotes, [])
    raise InputError(
        f"There are no quoting templates in {language.name}, and English ones would test something else. "
        f"Write ten or more sentences that object to a post, one a line, with {SLOT} where the post goes, "
        "and pass the file as --templates. If the posts are in another language, name that with --language."
    )


def endorsements(language: Language, *, training: bool = False) -> Templates:
    """Our sentences that endorse a post. A language without a data file has none."""
    if language.code == DEFAULT:
        return Templates(
            read_templates(TRAINING_ENDORSEMENTS if training else ENDORSING_TEMPLATES)[0], QUOTES, []
        )
    if book := language.phrasebook:
        return Templates(book.training_endorsing if training else book.endorsing, book.quotes, [])
    return Templates((), QUOTES, [])


def _own_objections(language: Language, path: Path, *, skip_slotless: bool) -> Templates:
    """The user's templates outside English. The marks that most of them put around the slot are used."""
    from aaa.text.languages.telling import tell

    sentences, warnings = read_templates(path, skip_slotless=skip_slotless)
    sentences = [_LOCALLY_QUOTED.sub(SLOT, sentence) for sentence in sentences]
    if tell([sentence.replace(SLOT, " ") for sentence in sentences]) == DEFAULT:
        warnings.append(
            f"{path}: the templates are in English and the posts in {language.name}, so a model may not read "
            f"them as objections. Give templates in {language.name}."
        )
    lines = (" ".join(line.split()) for _, line in numbered_lines(path))
    used = Counter(marks for line in lines for marks in _LOCALLY_QUOTED.findall(line))
    if used:
        return Templates(sentences, used.most_common(1)[0][0], warnings)
    return Templates(sentences, language.phrasebook.quotes if language.phrasebook else QUOTES, warnings)


def read_templates(path: Path, *, skip_slotless: bool = False) -> tuple[list[str], list[str]]:
    """The templates, and warnings about them."""
    templates, warnings = [], []
    for number, line in numbered_lines(path):
        template = " ".join(line.split())
        if re.fullmatch(r'"(?:[^"]|"")*"', template) and template != f'"{SLOT}"':  # as a spreadsheet saves it
            template = template[1:-1].replace('""', '"')
        template = _QUOTED_SLOT.sub(SLOT, template)  # the post gets its quotes when the row is made
        problem = f"{path}, line {number}: {excerpt(template)} has no {SLOT}"
        if SLOT in template:
            templates.append(template)
        elif skip_slotless:
            warnings.append(f"{problem}, so it was skipped.")
        else:
            raise InputError(f"{problem}. Put {SLOT} where the quoted post goes, or remove the line.")
    if not templates:
        raise InputError(
            f"{path}: holds no templates. Write one a line, with {SLOT} where the quoted post goes."
        )
    if any(template.startswith((SLOT, '"')) for template in templates):
        warnings.append(
            f"{path}: some templates make rows that start with a quote, which pandas and spreadsheets can "
            "damage. In pandas, read the files with quoting=3."
        )
    return templates, warnings
