"""English function words, and words that must keep their neighbours."""

import re

# Replacing one changes the grammar rather than the wording, so attacks leave them alone.
STOP_WORDS = frozenset(
    """
    a about above across after again against ai all along already also although am among an and another
    any are around as at be because been before behind being below beneath beside between beyond both but
    by ca can cannot could d did do does doing down during each either else even ever every few for from
    further had has have having he hence her here hers herself him himself his how however i if in into is
    it its itself just ll m may me might mine more most much must my myself neither no nobody none nor not
    nothing now nowhere o of off on once one only onto or other others our ours ourselves out over own per
    re s same shall she should since so some such t than that the their theirs them themselves then there
    therefore these they this those though through thus till to too toward towards under unless until up
    upon us ve very via was we were what whatever when whenever where whereas wherever whether which while
    who whoever whom whose why will with within without wo would yet you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Adding or removing one of these reverses the meaning.
NEGATIONS = frozenset(
    """
    barely cannot hardly neither never no nobody non none nor not nothing nowhere rarely scarcely
    seldom without
    """.split()  # noqa: SIM905
)
NEGATIVE_PREFIXES = ("anti", "dis", "il", "im", "in", "ir", "mis", "non", "un")

_JOINED, _HYPHEN = re.compile(r"\w-$"), re.compile(r"-\w")
_PARTICLE = re.compile(r"-\w|(?: (?:it|him|her|them|me|us|you))? (?:up|out|off|down|away)\b", re.IGNORECASE)


def is_bound(text: str, start: int, end: int, pos: str) -> bool:
    """Whether a word means something else here than alone, as in "round-robin" and "check out"."""
    after = _PARTICLE if pos == "VERB" else _HYPHEN
    return bool(_JOINED.search(text, max(0, start - 2), start) or after.match(text, end))
