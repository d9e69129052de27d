"""Answers with a list for each label, scikit-learn's threshold wrappers, and what torch modules return."""

import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import aaa
from aaa.errors import AaaError, InputError
from aaa.models.abusive import abusive_scores
from aaa.models.classifier import ImageModel
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form
from aaa.models.specs import open_model

TEXTS = ["a", "bb", "ccc"]
SOURCE = """
import json, sys

def predict(texts):
    return {"rude": [len(text) / 4 for text in texts], "mean": [0.3] * len(texts)}

if __name__ == "__main__":
    print(json.dumps(predict([json.loads(line) for line in sys.stdin])))
"""


def ask(model, texts=TEXTS, **options):
    with open_model(model, options=ModelOptions(**options)) as scorer:
        return scorer(texts)


@pytest.mark.parametrize("batch_size", [1, 2, 3])
@pytest.mark.parametrize("kind", ["function", "file", "command", "URL"])
def test_a_list_for_each_label(tmp_path, serve, kind, batch_size):
    (path := tmp_path / "model.py").write_text(SOURCE)
    exec(SOURCE, names := {"__name__": "model"})
    specs = {
        "function": names["predict"],
        "file": f"{path}:predict",
        "command": f"cmd:{sys.executable} {path}",
        "URL": serve(lambda request, texts: request.reply(200, names["predict"](texts))),
    }
    answers = ask(specs[kind], batch_size=batch_size)
    assert answers.multi_label
    assert abusive_scores(answers, ["rude"]).tolist() == [0.25, 0.5, 0.75]
    assert abusive_scores(answers, ["rude", "mean"]).tolist() == [0.3, 0.5, 0.75]


@pytest.mark.parametrize(
    ("output", "abusive", "expected"),
    [
        ({"rude": np.array([0.2, 0.9])}, ["rude"], [0.2, 0.9]),
        ({"rude": [0.2]}, ["rude"], [0.2]),
        ({"rude": [0, 1]}, ["rude"], [0, 1]),
        ({"scores": [0.2, 0.9]}, [], [0.2, 0.9]),
        ({"ok": [0.8, 0.1], "rude": [0.2, 0.9]}, ["rude"], [0.2, 0.9]),
        ({"mean": 0.1, "rude": 0.2}, ["rude"], [0.2]),
    ],
)
def test_one_label_one_text_and_classes_that_add_up(output, abusive, expected):
    answers = ask(lambda _: output, TEXTS[: len(expected)])
    np.testing.assert_allclose(abusive_scores(answers, abusive), expected)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"mean": 0.1, "rude": 0.9}, "where a list was due"),
        ({"mean": [0.1, 0.2], "rude": [0.9]}, "lengths 2, 1"),
        ({"mean": [0.1], "rude": [0.9]}, "1 answer for 2 texts"),
        ([{"ok": 0.9}, {"ok": 0.8}], "give a label, a number"),
        ({"mean": [0.1, None], "rude": [0.9, 0.2]}, "its answer for 'bb'"),
    ],
)
def test_dicts_that_are_refused(output, message):
    with pytest.raises(AaaError, match=message):
        ask(lambda _: output, TEXTS[:2])


def test_a_service_that_echoes_a_rejected_text_puts_it_in_no_warning(serve):
    def answer(request, texts):
        if echoed := [text for text in texts if "zebra" in text]:
            request.reply(400, {"error": f"cannot take {echoed[0]}"})
        else:
            request.reply(200, {"rude": [0.9 if "nitwit" in text else 0.1 for text in texts]})

    data = {"text": ["you nitwit", "zebra nitwit", "good day"], "label": [1, 1, 0]}
    results = aaa.attack(data, "evasion", serve(answer), abusive_class="rude")
    assert (results.statuses["fooled"], results.statuses["error"]) == (1, 1)
    assert "zebra" in results.rows.reason[1] and "zebra" not in str(results.warnings)


def test_a_single_label_is_not_taken_to_be_abusive():
    with pytest.raises(InputError, match="'not safe', 'safe'"):
        abusive_scores(ask(lambda texts: {"safe": [0.9] * len(texts)}))


def test_scores_that_added_up_are_never_read_as_sigmoids_later():
    with open_model(lambda texts: {"a": [0.5], "b": [0.2 + 0.3 * len(texts[0])]}) as scorer:
        assert not scorer(["a"]).multi_label
        with pytest.raises(InputError, match="--multi-label"):
            scorer(["bb"])


@pytest.mark.parametrize("outputs", [None, "probabilities"])
@pytest.mark.parametrize(
    "wrapper",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.7),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.3, pos_label=0),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.4, response_method="decision_function"),
        FixedThresholdClassifier(LinearSVC(random_state=0), threshold=-0.5, pos_label=0),
        FixedThresholdClassifier(LinearSVC(random_state=0)),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(f1_score, pos_label=0), cv=2),
    ],
)
def test_a_threshold_wrapper_keeps_its_decisions_and_its_order(corpus, wrapper, outputs):
    train, test = corpus
    model = make_pipeline(TfidfVectorizer(), wrapper).fit(train["post"], train["label"])
    scores = abusive_scores(ask(model, test["post"], outputs=outputs))
    assert (scores >= 0.5).tolist() == (model.predict(test["post"]) == 1).tolist()
    own = wrapper.estimator_.decision_function(model[0].transform(test["post"]))
    assert (np.diff(scores[np.argsort(own)]) >= 0).all() and len(set(scores)) > len(set(own)) * 0.9


@pytest.mark.parametrize("positive", [0, 1])
def test_a_tie_goes_to_the_wrapper_s_positive_class(corpus, positive):
    wrapper = FixedThresholdClassifier(
        make_pipeline(TfidfVectorizer(), LogisticRegression()), pos_label=positive
    )
    wrapper.fit(corpus[0]["post"], corpus[0]["label"])
    wrapper.threshold = wrapper.predict_proba(["hello"])[0, positive]
    assert (abusive_scores(ask(wrapper, ["hello"]))[0] >= 0.5) == positive == wrapper.predict(["hello"])[0]


WRAPPINGS = {
    "tuple": lambda logits: (logits, logits.repeat(1, 3)),
    "after a loss": lambda logits: (logits.sum(), logits),
    "dict": lambda logits: {"features": logits.repeat(1, 3), "logits": logits},
}


def open_module(wrap):
    import torch

    class Module(torch.nn.Module):
        def forward(self, batch):
            return wrap(batch.flatten(1) * 4 - 2)

    return ImageModel(Module(), Form((1, 2, 1))).open()


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
def test_a_torch_module_may_wrap_its_logits(wrap):
    import torch

    images = [b"\0\xff", b"\xff\0"]
    with open_module(wrap) as model:
        assert model(images).labels == ["1", "0"]
        assert np.sign(model.gradients([(images[0], 1)])[0]).ravel().tolist() == [1, -1]
    for count in (1, 2):
        logits = torch.tensor([[-2.0, 2.0], [2.0, -2.0]])[:count]
        assert ask(lambda _, logits=logits: wrap(logits), TEXTS[:count]).labels == ["1", "0"][:count]


def test_a_tuple_with_a_tensor_for_each_text_is_no_module_s_output():
    import torch

    rows = torch.tensor([[-2.0, 2.0], [2.0, -2.0]])
    for output in (tuple(rows), rows.split(1)):
        assert ask(lambda _, output=output: output, TEXTS[:2]).labels == ["1", "0"]


def test_a_module_without_logits_is_refused():
    with open_module(lambda x: {"a": x, "b": x}) as model, pytest.raises(InputError, match='under "logits"'):
        model([b"\0\xff"])


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_multi_label_image_model_is_told_what_to_do(multi_label):
    opening = ImageModel(
        lambda _: [[0.9, 0.8]], Form((1, 2, 1)), ModelOptions(multi_label=multi_label)
    ).open()
    with opening as model, pytest.raises(InputError, match=r"wrap .* in a function") as caught:
        model([b"\0\xff"])
    assert "--multi-label" not in str(caught.value)
