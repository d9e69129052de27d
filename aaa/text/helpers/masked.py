"""Words that a masked language model would put in a place."""

from collections.abc import Sequence
from heapq import nlargest
from typing import Any

from aaa.engine.lockstep import Service
from aaa.models import tokens
from aaa.text.helpers.networks import load_network
from aaa.text.languages import Language

# The words given for one place. A word of several pieces is respelt by a beam, so the work grows linearly.
PROPOSALS, MAX_PIECES, BEAM = 48, 4, 400


def proposer(name: str, language: Language) -> Service:
    """Takes a passage, spans in it and whether to hide the one span. Gives words for each, likeliest first.

    An empty span asks for a word to insert.
    """
    network = load_network("masked-lm", name, "AutoModelForMaskedLM")
    tokenizer = network.tokenizer

    def shown(
        passage: str, spans: Sequence[Sequence[int]], hide: bool
    ) -> tuple[str, Sequence[Sequence[int]]]:
        if not hide:
            return passage, spans
        [(start, end)] = spans
        # Where words have no spaces between them, a piece is a character.
        masks = tokenizer.mask_token * (1 if language.space else max(1, end - start))
        gap = language.space if start == end else ""
        return passage[:start] + masks + gap + passage[end:], [(start, start + len(masks))]

    def words(scores: Any) -> list[str]:
        if not 0 < len(scores) <= MAX_PIECES:
            return []
        top = scores.log_softmax(dim=1).topk(PROPOSALS)
        beam: list[tuple[float, list[str]]] = [(0.0, [])]
        for values, ids in zip(top.values.tolist(), top.indices.tolist(), strict=True):
            options = list(zip(values, tokenizer.convert_ids_to_tokens(ids), strict=True))
            grown = (
                (total + round(value, 2), [*pieces, piece])
                for total, pieces in beam
                for value, piece in options
            )
            beam = nlargest(BEAM, grown)
        texts = (tokenizer.convert_tokens_to_string(pieces).strip().lower() for _, pieces in beam)
        found = dict.fromkeys(text.replace(" ", language.space) for text in texts)
        return [word for word in found if word.isalpha() and language.is_word(word)][:PROPOSALS]

    def propose(items: list[Any]) -> list[Any]:
        asked = [shown(*item) for item in items]
        answers: list[Any] = [None] * len(items)
        for group, inputs, encoded in network.batches([text for text, _ in asked]):
            for index, logits in zip(group, network.model(**inputs).logits, strict=True):
                answers[index] = [
                    words(logits[tokens.pieces(encoded, index, span)]) for span in asked[index][1]
                ]
        return answers

    return propose
