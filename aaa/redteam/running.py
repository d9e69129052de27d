"""All four stages."""

from dataclasses import replace
from typing import Any

from aaa._keywords import keywords
from aaa.files.locking import holding
from aaa.files.text import PathLike
from aaa.redteam import judging
from aaa.redteam.answering import answer, as_models
from aaa.redteam.asking import describe
from aaa.redteam.evaluation import evaluate
from aaa.redteam.generation import generate
from aaa.redteam.judges import as_judge
from aaa.redteam.records import Progress
from aaa.redteam.results import RedteamResults
from aaa.redteam.sets import TableOptions


@keywords(TableOptions)
@holding("out")
def run(
    prompts: Any,
    models: Any,
    judge: Any,
    out: PathLike,
    *,
    categorise: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> RedteamResults:
    """Benchmark one model or a list of them. `options` are those of `generate`.

    After an interruption, the same call goes on. With another judge, it asks no model again.
    """
    chosen, grader = as_models(models), as_judge(judge)
    # What is wrong with the judge should show before any reply is paid for.
    _ = grader.settings, list(map(describe, chosen))
    if categorise:
        grader.check_can_categorise()
    names = [model.title for model in chosen]
    made = generate(prompts, out, **options)
    asked = answer(out, chosen, force=force, progress=progress)
    judged = judging.judge(out, grader, models=names, categorise=categorise, force=force, progress=progress)
    results = evaluate(out, models=names)
    notes = dict.fromkeys(filter(None, [*made.notes, *asked.notes, *judged.notes, *results.notes]))
    return replace(results, notes=list(notes))
