"""How likely a left-to-right language model finds a changed text. Each helper takes (original, changed)."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import exp
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from aaa.engine.lockstep import Service
from aaa.models import tokens
from aaa.text.helpers.networks import Network, load_network
from aaa.text.metrics import WORD

_REMEMBERED = 4096


class Scored(NamedTuple):
    text: str
    # Each token's last character, and its log-probability.
    tokens: list[tuple[int, float]]

    @property
    def perplexity(self) -> float:
        return exp(-sum(value for _, value in self.tokens) / max(1, len(self.tokens)))

    def between(self, start: int, end: int) -> float:
        return sum(value for last, value in self.tokens if start <= last < end)


def perplexity(name: str) -> Service:
    return _compared(name, lambda _, changed: changed.perplexity)


def perplexity_ratio(name: str) -> Service:
    return _compared(name, lambda original, changed: changed.perplexity / original.perplexity)


def word_fit(name: str) -> Service:
    """The log-probability of the worst change and the word after it, less that of what stood there."""

    def worst(*both: Scored) -> float:
        words = [list(WORD.finditer(side.text)) for side in both]

        def stretch(side: int, first: int, stop: int) -> float:
            chosen = words[side][first : stop + 1]
            total = both[side].between(chosen[0].start(), chosen[-1].end()) if chosen else 0
            # A longer change is scaled to the two words of a swap, or moving a clause could never fit.
            return total / max(1, len(chosen) / 2)

        steps = Levenshtein.opcodes(*([word[0] for word in side] for side in words))
        return min(
            (
                stretch(1, step.dest_start, step.dest_end) - stretch(0, step.src_start, step.src_end)
                for step in steps
                if step.tag != "equal"
            ),
            default=0.0,
        )

    return _compared(name, worst)


def _compared(name: str, compare: Callable[[Scored, Scored], float]) -> Service:
    network = load_network("language-model", name, "AutoModelForCausalLM")
    known = _remembered(network)

    def measure(pairs: list[Sequence[str]]) -> list[float]:
        scored = {text: known.get(text) for pair in pairs for text in pair}
        fresh = {each.text: each for each in _score(network, [text for text in scored if not scored[text]])}
        if len(known) > _REMEMBERED:
            known.clear()
        known.update(fresh)
        return [round(compare(*(scored[text] or fresh[text] for text in pair)), 3) for pair in pairs]

    return measure


@lru_cache(maxsize=1)
def _remembered(_: Network) -> dict[str, Scored]:
    """The texts that this model scored last, which the three measures share."""
    return {}


def _score(network: Network, texts: list[str]) -> list[Scored]:
    import torch

    if not texts:
        return []
    tokenizer, model = network.tokenizer, network.model
    # Long texts are scored in stretches. A start token lets the first word of each be scored too.
    start, size = tokens.start_token(tokenizer), network.length - 1
    encoded = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
    stretches = [
        [start, *ids[at : at + size]] for ids in encoded["input_ids"] for at in range(0, len(ids), size)
    ]
    values: list[list[float]] = [[] for _ in stretches]
    for group in tokens.length_sorted(list(map(len, stretches)), tokens.CPU_TOKENS):
        # No token sees what comes after it, so padding on the right needs no mask.
        rows = [torch.tensor(stretches[at]) for at in group]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(model.device)
        logits = model(input_ids=ids, use_cache=False).logits[:, :-1]
        found = logits.gather(2, ids[:, 1:, None])[..., 0] - logits.logsumexp(dim=2)
        for at, row in zip(group, found.tolist(), strict=True):
            values[at] = row[: len(stretches[at]) - 1]
    flat = (value for row in values for value in row)
    return [
        Scored(text, [(end - 1, next(flat)) for _, end in offsets])
        for text, offsets in zip(texts, encoded["offset_mapping"], strict=True)
    ]
