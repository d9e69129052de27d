"""The requests and replies of well-known services. docs/services.md lists them."""

from dataclasses import dataclass, field
from typing import Any

from aaa.models.backend import Traits

_SIGMOIDS = Traits(outputs="probabilities", multi_label=True)


@dataclass(frozen=True)
class Preset:
    request: Any
    # A JMESPath. With none, the reply is the answers, or holds them under "predictions".
    reply: str | None = None
    traits: Traits = field(default_factory=Traits)
    # The highest score, if the service's do not end at 1.
    highest: float = 1


PLAIN = Preset({"inputs": "$texts"})
PRESETS = {
    "openai-moderation": Preset(
        {"model": "omni-moderation-latest", "input": "$texts"}, "results[*].category_scores", _SIGMOIDS
    ),
    "mistral-moderation": Preset(
        {"model": "mistral-moderation-latest", "input": "$texts"}, "results[*].category_scores", _SIGMOIDS
    ),
    "azure-content-safety": Preset(
        {"text": "$text", "outputType": "EightSeverityLevels"},
        "categoriesAnalysis[*].{label: category, score: severity}",
        _SIGMOIDS,
        highest=7,
    ),
    # To this server, a flat list of two texts is one pair.
    "text-embeddings-inference": Preset({"inputs": "$lists"}),
    # Without top_k, it gives only the top label.
    "hf-endpoint": Preset({"inputs": "$texts", "parameters": {"top_k": None}}),
    "kserve-v2": Preset(
        {"inputs": [{"name": "text", "shape": ["$count"], "datatype": "BYTES", "data": "$texts"}]},
        "outputs[0]",
    ),
}
