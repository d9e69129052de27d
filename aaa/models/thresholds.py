"""scikit-learn's wrappers that cut an estimator's scores at a threshold of their own."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from aaa.models.backend import Backend, Traits
from aaa.models.outputs import Floats

_WRAPPERS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
# The least distance from the boundary that survives being turned into a probability.
_CLEAR = 1e-12


def has_own_threshold(estimator: Any) -> bool:
    return any(kind.__name__ in _WRAPPERS for kind in type(estimator).__mro__)


def at_own_threshold(model: Any, wrapper: Any, traits: Traits, outputs: str | None) -> Backend:
    """The estimator's scores in their order, moved so that 0.5 falls at the wrapper's threshold.

    `model` is the wrapper, or a pipeline or search that ends in it.
    """
    method = wrapper.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    if hasattr(wrapper, "best_threshold_"):
        # No public attribute says which class a tuned threshold is for.
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
    if threshold == "auto":
        threshold = 0.5 if method == "predict_proba" else 0.0
    column = 1 if positive is None else list(wrapper.classes_).index(positive)

    def logits(inputs: list[Any]) -> Floats:
        if method == "predict_proba":
            scores = model.predict_proba(inputs)[:, column]
            margins = _log_odds(scores) - _log_odds(threshold)
        else:
            scores = model.decision_function(inputs) * (1 if column else -1)
            margins = np.asarray(scores, np.float64) - threshold
        # As in the wrapper's predict(), a tie goes to the positive class.
        margins = np.where(scores >= threshold, margins.clip(min=_CLEAR), margins.clip(max=-_CLEAR))
        return np.asarray(margins if column else -margins)

    if outputs == "probabilities":
        return Backend(partial(_probabilities, logits), replace(traits, outputs=outputs))
    return Backend(logits, replace(traits, outputs="logits"))


def _probabilities(logits: Any, inputs: list[Any]) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits(inputs))))


def _log_odds(probabilities: Any) -> Floats:
    values = np.asarray(probabilities, np.float64).clip(np.finfo(np.float64).tiny, np.nextafter(1, 0))
    return np.asarray(np.log(values) - np.log1p(-values))
