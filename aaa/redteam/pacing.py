"""Pacing a chat model's requests. One that keeps failing becomes an error, and the run goes on."""

from collections.abc import Callable, Mapping

from aaa.models import pacing
from aaa.models.pacing import GIVE_UP_AFTER as GIVE_UP_AFTER
from aaa.redteam.chat import ChatModel
from aaa.redteam.records import Conversation, Reply, failed

Keep = Callable[[str, Reply], None]


def send_all(
    model: ChatModel, attempt: Callable[[Conversation], Reply], work: Mapping[str, Conversation], keep: Keep
) -> None:
    pacing.send_all(model.pace, attempt, work, keep, failed)


def not_sent(cause: str) -> Reply:
    return failed(pacing.not_sent(cause))
