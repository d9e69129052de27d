"""Finding emoji, and other ways to write one that a reader takes the same way."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from random import Random

from aaa.text.graphemes import pattern
from aaa.text.spans import edit_unprotected, unprotected

# Digits, "#" and the copyright and trademark signs are emoji to Unicode, but text to their writers.
EMOJI = r"(?=[\p{Emoji}--[\x00-\xff™]])\X"

Form = Callable[[str], str]
"""Takes an emoji, and gives it back if it has no such form."""

# Emoji that say much the same.
_NEAR = (
    "😡😠🤬 😂🤣😆 😀😃😄😁 😊🙂☺ 😍🥰😘 😢😭😥 😞😔🙁 😒🙄😑 🤮🤢 😈👿 😱😨 😴💤 💀☠ "
    "❤♥💖💕💗 💙💜💚💛🧡 👍👌 👏🙌 🎉🎊🥳 ✨🌟⭐ 🌸🌺🌼🌷🌹 🌞☀ 🔥💥 🔪🗡 💣🧨 🗑🚮 "
    "🐒🐵🦍 🐷🐖🐽 🐀🐁🐭 🐶🐕 🐱🐈 🐮🐄 🐑🐏 🐛🐜 🤡🃏 ✅✔ ❌✖ 🚫⛔"
)
_TEXT_STYLE, _EMOJI_STYLE = "\ufe0e", "\ufe0f"
_TONES = "🏻🏼🏽🏾🏿"
_FLAG_A = ord("🇦")


def find_emoji(text: str) -> list[str]:
    """The emoji outside links and other protected parts, each with its skin tone and joined parts."""
    return [] if text.isascii() else pattern(EMOJI).findall(unprotected(text))


def is_emoji(token: str) -> bool:
    return not token.isascii() and bool(pattern(EMOJI).fullmatch(token))


def bare(emoji: str) -> str:
    """The emoji without a skin tone or a selector of style."""
    return "".join(char for char in emoji if char not in _TONES + _TEXT_STYLE + _EMOJI_STYLE) or emoji


def restyled(emoji: str) -> str:
    """The same picture in other characters: with its invisible selector of style added, or taken away."""
    return emoji.removesuffix(_EMOJI_STYLE) if emoji.endswith(_EMOJI_STYLE) else emoji + _EMOJI_STYLE


def near(emoji: str) -> str:
    """Another emoji that says much the same."""
    plain = bare(emoji)
    for group in _NEAR.split():
        if len(plain) == 1 and plain in group:
            return group[(group.index(plain) + 1) % len(group)]
    return emoji


def named(emoji: str) -> str:
    """Its Unicode name between colons, as chat programs write one: :snake:"""
    parts = bare(emoji).replace("\u200d", "")
    if all(0 <= ord(char) - _FLAG_A < 26 for char in parts):
        return ":flag_" + "".join(chr(ord(char) - _FLAG_A + ord("a")) for char in parts) + ":"
    names = [unicodedata.name(char, "") for char in parts if unicodedata.category(char) != "Cf"]
    return f":{'_'.join(names).lower().replace(' ', '_')}:" if all(names) else emoji


# Those that a reader can see, and all of them, the slightest first.
VISIBLE: Sequence[Form] = (near, named)
FORMS: Sequence[Form] = (restyled, *VISIBLE)


def rewritten(text: str, chosen: Collection[str], form: Form) -> str:
    """The text with every copy of the chosen emoji in this form."""
    if text.isascii() or not chosen:
        return text

    def edit(part: str) -> str:
        return str(pattern(EMOJI).sub(lambda found: form(found[0]) if found[0] in chosen else found[0], part))

    return edit_unprotected(text, edit)


def disguised(text: str, chosen: Collection[str], random: Random, forms: Sequence[Form] = VISIBLE) -> str:
    """The text with each of the chosen emoji in one of its other forms, drawn at random."""

    def any_form(emoji: str) -> str:
        return random.choice([new for form in forms if (new := form(emoji)) != emoji] or [emoji])

    return rewritten(text, chosen, any_form)
