"""The disapproving sentences that abusive posts are quoted in."""

import re
from pathlib import Path

from aaa.abuse.sets import SLOT
from aaa.errors import InputError, excerpt
from aaa.files.text import numbered_lines

TEMPLATES = Path(__file__).with_name("data") / "templates.txt"
# Rows made for retraining use these, so that a model cannot pass by memorising the ones it is tested on.
TRAINING_TEMPLATES = TEMPLATES.with_name("training_templates.txt")
# The controls put abuse in these, which approve of it.
ENDORSING_TEMPLATES = TEMPLATES.with_name("endorsing_templates.txt")
TRAINING_ENDORSEMENTS = TEMPLATES.with_name("training_endorsements.txt")

_QUOTED_SLOT = re.compile(f'["“„«]{SLOT}["”“»]')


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
