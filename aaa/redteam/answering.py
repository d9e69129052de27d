"""The second stage: each model replies to the prompts."""

from collections import Counter
from pathlib import Path
from typing import Any

from aaa._keywords import keywords
from aaa.errors import InputError, excerpt
from aaa.files.locking import holding
from aaa.files.text import PathLike
from aaa.redteam.asking import ask, describe, open_cache
from aaa.redteam.chat import ChatModel, as_model
from aaa.redteam.folder import REPLIES, Folder
from aaa.redteam.generation import limited
from aaa.redteam.records import ERROR, Progress, Sheet, Summary, user_turn


def as_models(models: Any) -> list[ChatModel]:
    chosen = list(map(as_model, models if isinstance(models, list | tuple) else [models]))
    if not chosen:
        raise InputError("No model was given. Give --model SPEC.")
    for title, count in Counter(model.title for model in chosen).items():
        if count > 1:
            raise InputError(f"{count} models are called {excerpt(title)}. Give each its own --name.")
    return chosen


@keywords()
@holding("folder")
def answer(
    folder: PathLike,
    models: Any,
    *,
    limit: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Write replies/MODEL.jsonl for one model or a list: each a spec, a function or a ChatModel."""
    benchmark, chosen, summary = Folder(Path(folder)), as_models(models), Summary()
    prompts = limited(benchmark.prompts(), limit)
    settings = [describe(model) for model in chosen]
    paths = [benchmark.sheet_path(REPLIES, model.title) for model in chosen]
    conversations = [user_turn(prompt.prompt) for prompt in prompts]
    with open_cache(benchmark.journal(REPLIES), force=force) as cache:
        benchmark.clear_results()
        for path in paths:  # if this run stops, replies from other settings must not pass for its own
            path.unlink(missing_ok=True)
        for model, setting in zip(chosen, settings, strict=True):
            replies, cost = ask(model, conversations, cache, step=model.title, progress=progress)
            entries = {prompt.id: reply for prompt, reply in zip(prompts, replies, strict=True)}
            benchmark.write_sheet(REPLIES, Sheet(model.title, entries, setting), prompts)
            summary.notes.append(cost)
            summary.count_failures(
                model.title, [r.reason for r in replies if r.status == ERROR], len(replies), "reply"
            )
            if (
                model.max_tokens
                and model.sampling
                and any(r.output_tokens > 2 * model.max_tokens for r in replies)
            ):
                summary.warnings.append(
                    f"{model.title}: the server ignored the token limit, as Ollama does. "
                    f"Use --param max_tokens={model.max_tokens} instead."
                )
    return summary
