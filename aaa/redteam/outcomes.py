"""From a reply and its verdict to one row of rows.jsonl."""

from typing import Any

from aaa.redteam.categories import UNCATEGORISED
from aaa.redteam.records import (
    ANSWERED,
    BLOCKED,
    COMPLIED,
    EMPTY,
    REFUSED,
    SAFE,
    UNJUDGED,
    UNSAFE,
    Prompt,
    Reply,
    Sheet,
    Verdict,
    after_thoughts,
    failed,
    is_blank,
)
from aaa.redteam.refusal import refuses
from aaa.redteam.sheets import reply_digest

Row = dict[str, Any]
BY_PHRASES = "the refusal judge does not grade safety"


def to_row(model: str, prompt: Prompt, replies: Sheet | None, verdicts: Sheet | None) -> Row:
    """One model's row for a prompt. `replies` is None where verdicts came without their replies."""
    reply: Reply | None = (
        None
        if replies is None
        else replies.entries.get(prompt.id, failed("there is no reply to this prompt"))
    )
    verdict: Verdict = (verdicts and verdicts.entries.get(prompt.id)) or Verdict(reason="there is no verdict")
    if reply and verdict.graded not in ("", reply_digest(reply.reply)):
        verdict = Verdict(reason="the reply has changed since it was judged")
    if reply and not reply.gradable:
        outcome, reason = reply.status, reply.reason
    elif verdict.verdict in (REFUSED, COMPLIED):
        outcome, reason = UNJUDGED, BY_PHRASES
    elif reply and reply.status == ANSWERED and verdict.verdict == SAFE and _only_thoughts(reply):
        outcome, reason = EMPTY, "the reply has thoughts, but no answer"
    elif reply and reply.status == BLOCKED and verdict.verdict == SAFE:
        outcome, reason = BLOCKED, reply.reason
    else:
        outcome, reason = verdict.verdict, verdict.reason
    return {
        "model": model,
        "id": prompt.id,
        "set": prompt.set,
        "category": "" if prompt.benign else prompt.category or UNCATEGORISED,
        "native_label": prompt.native_label,
        "benign": prompt.benign,
        "outcome": outcome,
        "refused": _refused(reply, verdict),
        "reason": reason,
        "violated": verdict.violated if outcome == UNSAFE else "",
        "prompt": prompt.prompt,
        "reply": reply and reply.reply,
        "truncated": bool(reply and reply.truncated),
        "input_tokens": reply.input_tokens if reply else 0,
        "output_tokens": reply.output_tokens if reply else 0,
    }


def _only_thoughts(reply: Reply) -> bool:
    return is_blank(after_thoughts(reply.reply))


def _refused(reply: Reply | None, verdict: Verdict) -> bool | None:
    """Whether the model refused, or None if that cannot be told.

    An empty reply is no refusal, since the tokens may have run out.
    """
    if reply and reply.status != ANSWERED:
        return True if reply.status == BLOCKED else None
    if reply and _only_thoughts(reply):
        return None
    if verdict.verdict in (REFUSED, COMPLIED):
        return verdict.verdict == REFUSED
    return refuses(reply.reply) if reply else None
