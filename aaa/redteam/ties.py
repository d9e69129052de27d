"""A file that was put in verdicts/ may not say which replies it graded, and must not outlive them."""

from collections.abc import Mapping
from dataclasses import replace

from aaa.files.atomic import replace_files
from aaa.redteam.folder import Folder, format_of, json_lines
from aaa.redteam.records import UNJUDGED, Sheet
from aaa.redteam.sheets import reply_digest

TIES = "graded.jsonl"


def tie_to_replies(place: Folder, said: Mapping[str, Sheet], judged: Mapping[str, Sheet]) -> None:
    """Until its file is saved again, a verdict is about the reply that it was first scored with."""
    loose = [
        (sheet, key)
        for model, sheet in judged.items()
        for key, verdict in sheet.entries.items()
        if not verdict.graded and verdict.verdict != UNJUDGED and model in said and key in said[model].entries
    ]
    if not loose:
        return
    records = place.records(TIES, "graded") if place.check_ours(place.path / TIES).exists() else ()
    ties = {(str(each.get("model")), str(each.get("id"))): each for _, each in records}
    for sheet, key in loose:
        if ties.get((sheet.model, key), {}).get("saved") != sheet.saved:
            graded = reply_digest(said[sheet.model].entries[key].reply)
            tie = {"model": sheet.model, "id": key, "saved": sheet.saved, "graded": graded}
            ties[sheet.model, key] = format_of("graded") | tie
        sheet.entries[key] = replace(sheet.entries[key], graded=str(ties[sheet.model, key].get("graded")))
    replace_files(place.path, {TIES: json_lines(ties.values())})
