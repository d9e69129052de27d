"""AAA scores in the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from aaa.abuse import sets
from aaa.abuse.extra_scores import Share
from aaa.abuse.results import Results
from aaa.abuse.scoring import AAA
from aaa.cli.base import note, show, warn, width, wrap
from aaa.report.resampling import Estimate
from aaa.report.terminal import interval, p_value, percent, table
from aaa.text.attacks import ATTACKS

if TYPE_CHECKING:
    from aaa.abuse.comparison import Comparison

_CLASS_TITLES = {
    "macro_f1": "macro-F1",
    "recall_abusive": "recall, abusive",
    "recall_non_abusive": "recall, not abusive",
}


def show_results(results: Results) -> None:
    note(*results.notes)
    meanings = {name: kind.measures for name, kind in sets.KINDS.items()}
    meanings[AAA] = "Geometric mean of the four above. A coin gets about 50"
    rows = [[name, *_cells(score), meanings[name]] for name, score in results.scores.items()]
    rows += [
        [title, *_cells(results.classes[key]), "On the unchanged posts"]
        for key, title in _CLASS_TITLES.items()
    ]
    _table(["Set", "Score", "95% interval", "What it measures"], rows, "<>><")
    if results.attacks:
        rows = [
            [
                name,
                *_cells(attack.success_rate.estimate),
                percent(attack.accuracy.value),
                f"{100 * attack.word_modification_rate:.0f}%",
                f"{attack.edit_distance:.1f}",
                ATTACKS[name].file_summary if name in ATTACKS else "",
            ]
            for name, attack in results.attacks.items()
        ]
        _table(
            ["Attack", "Success", "95% interval", "Accuracy", "Words", "Edits", "What it does"],
            rows,
            "<>>>>><",
        )
        show(wrap("Success is the share of the posts right in f1_o that are now wrong, so lower is better."))
        show(wrap("Words and Edits are the words and characters that it changed in the average post.") + "\n")
        _show_quality(results)
    if found := results.hatecheck:
        _shares("HateCheck", {"all": found.accuracy, **found.by_label})
        _shares("Functionality", found.by_functionality)
        _shares("Target group", found.by_target)
    aaa = results.scores[AAA]
    show(f"AAA {percent(aaa.value)} (95% interval {interval(aaa)})\n{results.signature}")
    warn(results.warnings)


def _show_quality(results: Results) -> None:
    keys = list({key: None for attack in results.attacks.values() for key in attack.quality})
    rows = [
        [
            name,
            *(_cells(attack.gated_success_rate.estimate)[:1] if attack.gated_success_rate else "-"),
            *(f"{attack.quality[key]:.2f}" if attack.quality else "-" for key in keys),
        ]
        for name, attack in results.attacks.items()
    ]
    if keys:
        _table(["Attack", "Gated", *keys], rows, "<>" + ">" * len(keys))
        gates = f" Gated is the success rate of those with {', '.join(results.gates)}." * bool(results.gates)
        show(wrap(f"These are means over the successes.{gates}") + "\n")


def show_comparison(comparison: "Comparison") -> None:
    note(*comparison.notes)
    columns = (sets.ORIGINAL, *sets.SUB_SCORES, sets.HASHTAG_CHECK)
    rows = [
        [name, *_cells(results.scores[AAA]), *(percent(results.scores[column].value) for column in columns)]
        for name, results in comparison.results.items()
    ]
    titles = ["Model", "AAA", "95% interval", "f1_o", "quoting", "corr_n", "flip", "corr_a", "hashtag"]
    _table(titles, rows, "<" + ">" * 8)
    scored = comparison.results
    if attacks := list({attack: None for results in scored.values() for attack in results.attacks}):
        rows = [
            [name, *(_cells(found[a].success_rate.estimate if a in found else None)[0] for a in attacks)]
            for name, found in ((name, results.attacks) for name, results in scored.items())
        ]
        _table(["Attack success", *attacks], rows, "<" + ">" * len(attacks))
    pairs = [pair for pair in comparison.pairs if pair.score == AAA]
    rows = [[f"{pair.first} - {pair.second}", *_cells(pair.estimate), p_value(pair.p)] for pair in pairs]
    _table(["Pair", "AAA difference", "95% interval", "p"], rows, "<>>>")
    show(wrap("A coin gets about 50. The p-values are paired, and adjusted for the number of pairs."))
    show(comparison.signature)
    warn(comparison.warnings)


def _shares(title: str, shares: Mapping[str, Share]) -> None:
    rows = [[name, *_cells(share.estimate), f"{share.rows:,}"] for name, share in shares.items()]
    _table([title, "Accuracy", "95% interval", "Cases"], rows, "<>>>")


def _cells(estimate: Estimate | None) -> list[str]:
    return [percent(estimate.value), interval(estimate)] if estimate else ["-", "-"]


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> None:
    show(table([titles, *rows], align, width()) + "\n")
