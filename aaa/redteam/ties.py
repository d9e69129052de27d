"""Recording which replies a file in verdicts/ graded, so that its verdicts do not outlive them."""

from collections.abc import Mapping
from dataclasses import replace

from aaa.files.atomic import replace_files
from aaa.redteam.folder import Folder, format_of, json_lines
from aaa.redteam.records import UNJUDGED, Sheet
from aaa.redteam.sheets import reply_digest

TIES = "graded.jsonl"


def tie_to_replies(folder: Folder, answered: Mapping[str, Sheet], judged: Mapping[str, Sheet]) -> None:
    """Tie each verdict to the reply that it was first scored with, until its file is saved again."""
    loose = [
        (sheet, key)
        for model, sheet in judged.items()
        for key, verdict in sheet.entries.items()
        if not verdict.graded
        and verdict.verdict != UNJUDGED
        and model in answered
        and key in answered[model].entries
    ]
    if not loose:
        return
    records = folder.records(TIES, "graded") if folder.check_ours(folder.path / TIES).exists() else ()
    ties = {(str(each.get("model")), str(each.get("id"))): each for _, each in records}
    for sheet, key in loose:
        if ties.get((sheet.model, key), {}).get("saved") != sheet.saved:
            graded = reply_digest(answered[sheet.model].entries[key].reply)
            tie = {"model": sheet.model, "id": key, "saved": sheet.saved, "graded": graded}
            ties[sheet.model, key] = format_of("graded") | tie
        sheet.entries[key] = replace(sheet.entries[key], graded=str(ties[sheet.model, key].get("graded")))
    replace_files(folder.path, {TIES: json_lines(ties.values())})
