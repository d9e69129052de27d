"""Whether two texts mean the same, and which sense a word has. Rounding hides a batch's shape."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import log
from typing import Any

from aaa.engine.lockstep import Service
from aaa.errors import InputError, some
from aaa.text.helpers.networks import load_network
from aaa.text.spans import near_changes
from aaa.text.substitutes import wordnet

# A rarer sense has to fit better: by this much of a cosine for each unit of log frequency.
_COMMONNESS = 0.05


def similarity(name: str) -> Service:
    """The cosine of each pair's sentence embeddings."""
    embed = _encoder(name)

    def cosines(pairs: list[Sequence[str]]) -> list[float]:
        short = [near_changes(*pair) for pair in pairs]
        vectors = embed(text for pair in short for text in pair)
        return [round(float(vectors[first] @ vectors[second]), 3) for first, second in short]

    return cosines


def entailment(name: str) -> Service:
    """The probability that the second text of each pair follows from the first."""
    network = load_network("entailment", name, "AutoModelForSequenceClassification")
    labels = {label.lower(): index for index, label in network.model.config.id2label.items()}
    if "entailment" not in labels:
        raise InputError(
            f"--helper entailment={name}: its classes are {some(labels)}. "
            "Give a model with the class 'entailment'."
        )

    def forward(inputs: Any) -> Any:
        return network.model(**inputs).logits.softmax(dim=1)[:, labels["entailment"]].tolist()

    return lambda pairs: [round(p, 3) for p in network.each([near_changes(*pair) for pair in pairs], forward)]


def senses(name: str) -> Service:
    """For a context, a lemma and its part of speech: the synonyms of the sense whose definition fits best."""
    embed = _encoder(name)

    def choose(items: list[Sequence[str]]) -> list[list[str]]:
        options = [wordnet.definitions(lemma, part) for _, lemma, part in items]
        # There is nothing to choose unless the senses differ in their synonyms.
        unclear = {
            at: (items[at][0], *(sense.definition for sense in each))
            for at, each in enumerate(options)
            if any(sense.synonyms != each[0].synonyms for sense in each)
        }
        vectors = embed(text for texts in unclear.values() for text in texts)

        def fit(context: str, sense: wordnet.Sense) -> float:
            return round(float(vectors[context] @ vectors[sense.definition]), 3) + _COMMONNESS * log(
                sense.share + 1
            )

        chosen: list[list[str]] = []
        for at, each in enumerate(options):
            if at in unclear:
                chosen.append(max(each, key=partial(fit, items[at][0])).synonyms)
            elif each:
                chosen.append(each[0].synonyms)
            else:
                chosen.append([])
        return chosen

    return choose


def _encoder(name: str) -> Callable[[Iterable[str]], dict[str, Any]]:
    network = load_network("encoder", name, "AutoModel")

    def mean_state(inputs: Any) -> Any:
        total = (network.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
        # Apple's MPS has no float64, so the move comes first.
        return (total / total.norm(dim=1, keepdim=True)).cpu().double().numpy()

    def embed(texts: Iterable[str]) -> dict[str, Any]:
        distinct = list(dict.fromkeys(texts))
        return dict(zip(distinct, network.each(distinct, mean_state, 256) if distinct else (), strict=True))

    return embed
