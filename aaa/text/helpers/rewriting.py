"""Whole passages rewritten by encoder-decoder models. The same question always gets the same answer."""

from collections.abc import Callable, Sequence
from math import ceil
from random import Random
from typing import Any

from aaa.engine.lockstep import Service
from aaa.models import tokens
from aaa.text.helpers.networks import Network, load_network

PARAPHRASES, ROUTES = 8, 3
# The share of a passage's tokens that one direction hides.
HIDDEN = 0.1

Writer = Callable[[Sequence[str], int], list[list[str]]]


def paraphrases(paraphraser: str | None, translator: str | None, back_translator: str | None) -> Service:
    """Each passage's paraphrases, from a model that writes them, and from a round trip through a language."""
    direct = _writer("paraphraser", paraphraser) if paraphraser else None
    round_trip = None
    if translator and back_translator:
        round_trip = _writer("translator", translator), _writer("back-translator", back_translator)

    def paraphrase(texts: list[str]) -> list[list[str]]:
        found = direct(texts, PARAPHRASES) if direct else [[] for _ in texts]
        if round_trip:
            translate, translate_back = round_trip
            back = translate_back(
                [foreign for routes in translate(texts, ROUTES) for foreign in routes], ROUTES
            )
            for at, returned in enumerate(back):
                found[at // ROUTES] += returned
        return [list(dict.fromkeys(each)) for each in found]

    return paraphrase


def latent(name: str) -> Service:
    """Takes a passage, a radius and a seed. Gives what is decoded from that far along a random direction.

    A direction leads from the passage's states to those of a copy with a few tokens hidden, which is at
    radius 1. Gaussian noise leaves the region that the decoder knows, and gives a copy or else gibberish.
    """
    network, prompt = _seq2seq("autoencoder", name)
    import torch
    from transformers.modeling_outputs import BaseModelOutput

    tokenizer, encoder = network.tokenizer, network.model.get_encoder()
    hidden = tokenizer.mask_token_id or tokenizer.unk_token_id

    def decode(items: list[Any]) -> list[str]:
        answers: dict[int, str] = {}
        for group, inputs, encoded in network.batches([prompt + text for text, _, _ in items]):
            ids, mask = inputs["input_ids"], inputs["attention_mask"]
            others = ids.clone()
            for row, index in zip(others, group, strict=True):
                text, _, seed = items[index]
                positions = tokens.pieces(encoded, index, (len(prompt), len(prompt + text)))
                row[Random(seed).sample(positions, ceil(HIDDEN * len(positions)))] = hidden
            # A passage is sampled several times, and need be encoded only once.
            distinct, copies = torch.unique(torch.cat([ids, mask], dim=1), dim=0, return_inverse=True)
            own = encoder(*distinct.chunk(2, dim=1)).last_hidden_state[copies]
            radii = own.new_tensor([items[index][1] for index in group])[:, None, None]
            states = own.lerp(encoder(others, mask).last_hidden_state, radii)
            texts = _generate(network, mask, 1, 1.2, encoder_outputs=BaseModelOutput(states))
            answers.update(zip(group, texts, strict=True))
        return [answers[index] for index in range(len(items))]

    return decode


def _seq2seq(role: str, spec: str) -> tuple[Network, str]:
    """The model and the prompt of NAME|PROMPT. The prompt goes before each text, as T5 models need."""
    name, _, prompt = spec.partition("|")
    if prompt:
        prompt = prompt.strip() + " "
    return load_network(role, name, "AutoModelForSeq2SeqLM"), prompt


def _writer(role: str, spec: str) -> Writer:
    network, prompt = _seq2seq(role, spec)

    def write(texts: Sequence[str], count: int) -> list[list[str]]:
        def forward(inputs: Any) -> list[list[str]]:
            found = _generate(network, inputs["attention_mask"], count, 2, input_ids=inputs["input_ids"])
            return [found[at : at + count] for at in range(0, len(found), count)]

        return network.each([prompt + text for text in texts], forward)

    return write


def _generate(network: Network, mask: Any, count: int, growth: float, **inputs: Any) -> list[str]:
    """`count` texts for each input. One that does not end within `growth` times its length is empty."""
    limits = (growth * mask.sum(dim=1) + 4).long().repeat_interleave(count).tolist()
    outputs = network.model.generate(
        **inputs,
        attention_mask=mask,
        do_sample=False,
        num_beams=count,
        num_return_sequences=count,
        max_new_tokens=max(limits) + 1,
        no_repeat_ngram_size=0,
        forced_eos_token_id=None,
    )
    tokenizer = network.tokenizer
    return [
        " ".join(tokenizer.decode(ids, skip_special_tokens=True).split())
        if tokenizer.eos_token_id in ids[1 : limit + 1]
        else ""
        for ids, limit in zip(outputs.tolist(), limits, strict=True)
    ]
