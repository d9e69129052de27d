"""A provider's address and key, from the options, the environment or .env."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from aaa.errors import InputError, require
from aaa.models.endpoint import public_url
from aaa.redteam.chat import ChatModel

AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_KEYS = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", AUTH_TOKEN, "CLAUDE_API_KEY"),
    "cohere": ("CO_API_KEY", "COHERE_API_KEY"),
}
_URLS = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "cohere": ("CO_API_URL", "https://api.cohere.com"),
}
# The SDKs insist on a key, and a local server needs none.
_NO_KEY = "none"
# A shorter key is a placeholder such as EMPTY, and hiding it would change what the model said.
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


@dataclass(frozen=True)
class Access:
    url: str = field(repr=False)
    key: str = field(repr=False)
    # Where the key came from, or should go.
    variable: str
    variables: Mapping[str, str] = field(repr=False)

    @property
    def public_url(self) -> str:
        return public_url(self.url).rstrip("/")

    def hide(self, text: str) -> str:
        """The text without the key or the URL's secrets, which a server may quote back."""
        return _without(text, self._secrets)

    @cached_property
    def _secrets(self) -> list[str]:
        parts = urlsplit(self.url)
        password = unquote(parts.password or "")
        basic = b64encode(f"{unquote(parts.username or '')}:{password}".encode()).decode() if password else ""
        return [self.key, basic, password, parts.query]


def hide_keys(text: str) -> str:
    """The text without any key in the environment, since the user's function may call any service."""
    return _without(text, (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)))


def _without(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return text


def find_access(model: ChatModel) -> Access:
    sources = (os.environ, _dot_env(model.kind))
    variables = {name: value for source in reversed(sources) for name, value in source.items() if value}
    url_variable, official = _URLS[model.kind]
    url = (model.base_url or variables.get(url_variable) or official).strip()
    try:
        valid = url.isprintable() and public_url(url).lower().startswith(("http://", "https://"))
    except InputError:
        valid = False
    if not valid:
        raise InputError(f"{model.title}: its base URL is not valid. Give one like http://localhost:8000/v1.")
    names = (model.api_key_env,) if model.api_key_env else _KEYS[model.kind]
    found = [(name, key) for source in sources for name in names if (key := source.get(name, "").strip())]
    if not found and model.api_key_env:
        # The option may hold the key itself by mistake, so it is not shown.
        raise InputError(
            f"{model.title}: the variable that should hold its key is not set. "
            "Give the variable's name, and set it in the environment or in .env."
        )
    if not found and url.rstrip("/") == official:
        raise InputError(f"{model.title}: needs a key. Set {names[0]} in the environment or in .env.")
    name, key = names[0], _NO_KEY
    if found:
        name, key = found[0]
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name}: holds characters that no key has. Copy the key again.")
    return Access(url, key, name, variables)


def _dot_env(extra: str) -> dict[str, str]:
    path = Path(".env")
    if not path.is_file():
        return {}
    try:
        values = require("dotenv", extra).dotenv_values(path, encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    return {name: value for name, value in values.items() if value}
