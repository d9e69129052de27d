"""Grammar and spelling errors that a change added, by Harper or by the user's LanguageTool server."""

from collections.abc import Callable
from functools import lru_cache

from aaa.engine.lockstep import Service
from aaa.errors import AaaError, InputError, excerpt, require
from aaa.text.document import ENGLISH
from aaa.text.languages import Language

_SECONDS = 60


def added_errors(checker: str, language: Language) -> Service:
    """The changed text's errors less the original's, so it can be negative."""
    if checker.lower().startswith(("http://", "https://")):
        count = _language_tool(checker, language)
    elif checker.lower() == "harper" and language is ENGLISH:
        count = _harper()
    else:
        raise InputError(
            f"--helper grammar={excerpt(checker)}: give a LanguageTool server's URL, or harper for English."
        )
    errors = lru_cache(maxsize=4096)(count)
    errors("Ready.")
    return lambda pairs: [errors(changed) - errors(original) for original, changed in pairs]


def _harper() -> Callable[[str], int]:
    linter = require("harper", "grammar").Linter()
    return lambda text: len(linter.lint(text, language="plaintext"))


def _language_tool(address: str, language: Language) -> Callable[[str], int]:
    import requests

    from aaa.models.endpoint import public_url

    url = address.rstrip("/").removesuffix("/check").removesuffix("/v2") + "/v2/check"
    session = requests.Session()

    def count(text: str) -> int:
        try:
            reply = session.post(url, {"text": text, "language": language.dialect}, timeout=_SECONDS)
            reply.raise_for_status()
            return len(reply.json()["matches"])
        except (requests.RequestException, LookupError, TypeError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise AaaError(
                f"{public_url(url)}: gave no list of errors ({status or type(error).__name__}). "
                "Check that a LanguageTool server is running there."
            ) from None

    return count
