"""The evasions, the controls and the headlines in the terminal."""

from aaa.abuse import summary
from aaa.abuse.results import NOT_CHECKED, Results
from aaa.abuse.scoring import AAA
from aaa.cli.base import show, show_table, wrap
from aaa.report.resampling import Estimate
from aaa.report.terminal import cells, interval, percent

ESCAPES = (
    "Escapes: of the abuse that it catches unchanged, the share that gets through once changed. "
    "New alarms: of the harmless posts that it passes unchanged, the share that it then flags."
)


def show_evasions(results: Results) -> None:
    rows = [
        [name, each.family, *cells(each.escape), cells(each.false_alarms)[0], *cells(each.separation)]
        for name, each in results.ranked_evasions.items()
    ]
    if rows:
        titles = [
            "Technique",
            "Family",
            "Escapes",
            "95% interval",
            "New alarms",
            "Separation",
            "95% interval",
        ]
        legend = (
            "Separation: abusive rows flagged less harmless rows flagged. 100 is perfect, and a coin gets 0."
        )
        if not results.attacks:
            legend = f"{ESCAPES} {legend}"
        show_table(titles, rows, "<<>>>>>", legend)


def show_controls(results: Results) -> None:
    if results.controls:
        rows = [[name, control.verdict, control.evidence] for name, control in results.controls.items()]
        show_table(["Control", "Result", "Evidence"], rows, "<<<", summary.stance(results))


def show_headlines(results: Results) -> None:
    mark = "  UNRELIABLE" if results.shortcuts else ""
    show(f"AAA {_headline(results.scores[AAA])}{mark}")
    for shortcut in results.shortcuts or ():
        show(wrap(f"Shortcut: {shortcut}", indent="  "))
    if not results.shortcuts:
        show(f"  Shortcuts: {summary.shortcuts_status(results)}")
    if attacked := results.separation.attacked:
        pooled = ", pooled over all rows" if results.separation_pooled else ""
        show(f"Separation under attack {_headline(attacked)}{pooled}{mark}")
    else:
        show(f"Separation under attack: {NOT_CHECKED}")
    for sentence in summary.beside_separation(results):
        show(wrap(sentence, indent="  "))
    show(wrap(f"Harmed groups: {summary.harmed_status(results)}"))


def _headline(score: Estimate) -> str:
    return f"{percent(score.value)} (95% interval {interval(score)})"
