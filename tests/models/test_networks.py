"""hf: and onnx:. They are loaded in this process, which spares an import of torch for each test."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from aaa.errors import InputError
from aaa.models.abusive import abusive_scores
from aaa.models.backend import Backend
from aaa.models.hf import load_hf
from aaa.models.image_hf import load_network
from aaa.models.onnx import load_onnx
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions
from aaa.models.scorer import Scorer
from aaa.models.shapes import plain
from aaa.models.tokens import length_sorted

TEXTS = ["what a wonderful day " * 3, "terrible", "", "a dull film " * 50, "truly moving"]


def scorer_of(load, target, **options):
    backend = load("m", str(target), options := ModelOptions(**options))
    return Scorer("m", Backend(lambda texts: plain(backend.predict(texts)), backend.traits), options)


@pytest.fixture
def variant(tiny_bert, tmp_path):
    """An untrained model of another architecture or head, with the small BERT's tokenizer."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    def variant(kind="bert", head=AutoModelForSequenceClassification, **settings):
        size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 30}
        config = AutoConfig.for_model(
            kind, **size, max_position_embeddings=32, initializer_range=1.0, **settings
        )
        torch.manual_seed(0)
        head.from_config(config).save_pretrained(tmp_path)
        AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
        return tmp_path

    return variant


def by_pipeline(folder, length=32):
    from transformers import pipeline

    classify = pipeline("text-classification", str(folder), top_k=None, truncation=True, max_length=length)
    return [{item["label"]: item["score"] for item in row} for row in classify(TEXTS)]


@given(st.lists(st.integers(0, 600)), st.sampled_from([0, 64, 1024]))
def test_groups_hold_each_text_once_in_order_of_length_and_within_the_budget(lengths, tokens):
    groups = list(length_sorted(lengths, tokens))
    order = [index for group in groups for index in group]
    assert sorted(order) == list(range(len(lengths)))
    assert [lengths[index] for index in order] == sorted(lengths)
    assert all(len(group) == 1 or len(group) * lengths[group[-1]] <= tokens for group in groups)


def test_groups_are_filled():
    assert list(length_sorted([9, 2, 3, 2, 5], 10)) == [[1, 3, 2], [4], [0]]


@pytest.mark.parametrize(
    ("kind", "settings", "length"),
    [
        ("bert", {"id2label": {0: "z", 1: "y", 2: "x"}}, 32),
        ("bert", {"id2label": {0: "rude", 1: "threat"}, "problem_type": "multi_label_classification"}, 32),
        ("bert", {"id2label": {0: "rude"}}, 32),
        ("roberta", {"id2label": {0: "a", 1: "b"}, "pad_token_id": 0}, 31),
        ("gpt2", {"id2label": {0: "a", 1: "b"}}, 32),
    ],
)
def test_hf_scores_as_the_transformers_pipeline_does(variant, kind, settings, length):
    folder = variant(kind, **settings)
    answers = scorer_of(load_hf, folder)(TEXTS)
    expected = by_pipeline(folder, length)
    for name in settings["id2label"].values():
        np.testing.assert_allclose(
            abusive_scores(answers, [name]), [row[name] for row in expected], atol=1e-4
        )


@pytest.mark.parametrize("length", [None, 8])
def test_a_folder_and_its_onnx_export_agree_with_the_pipeline(tiny_bert, length):
    expected = [row["POSITIVE"] for row in by_pipeline(tiny_bert, length or 32)]
    for load, target in [(load_hf, tiny_bert), (load_onnx, tiny_bert / "model.onnx")]:
        answers = scorer_of(load, target, max_length=length)(TEXTS)
        np.testing.assert_allclose(abusive_scores(answers, ["POSITIVE"]), expected, atol=1e-5)


def test_hf_refuses_what_would_give_meaningless_answers(variant):
    from transformers import AutoModel

    with pytest.raises(InputError, match="no weights for classifier"):
        scorer_of(load_hf, variant(head=AutoModel))
    with pytest.raises(InputError, match="regression"):
        scorer_of(load_hf, variant(num_labels=1, problem_type="regression"))
    with pytest.raises(InputError, match="gives logits"):
        scorer_of(load_hf, variant(), outputs="probabilities")
    with pytest.raises(InputError, match="at most 32 tokens"):
        scorer_of(load_hf, folder := variant(), max_length=33)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="holds no tokenizer"):
        scorer_of(load_hf, folder)


def test_hf_runs_no_code_from_the_model_s_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="custom code"):
        scorer_of(load_hf, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_lone_graph_needs_a_tokenizer(tiny_bert, tmp_path):
    graph = shutil.copy(tiny_bert / "model.onnx", tmp_path)
    with pytest.raises(InputError, match="--tokenizer"):
        scorer_of(load_onnx, graph)
    answers = scorer_of(load_onnx, graph, tokenizer=str(tiny_bert))(["a terrible film", "a wonderful film"])
    assert answers.labels == ["0", "1"]


def test_a_graph_s_bare_columns_are_never_taken_for_0_and_1(training, to_onnx):
    texts, labels = training
    names = np.array(["abusive", "ok"])[labels].tolist()
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, names)
    assert scorer_of(load_onnx, to_onnx(model))(texts).labels == names
    graph = to_onnx(model, zipmap=False)
    for classes in [(), ("ok", "abusive")]:
        with pytest.raises(InputError, match="columns' order"):
            scorer_of(load_onnx, graph, classes=classes)(texts)
    for outputs in (None, "labels"):
        assert scorer_of(load_onnx, graph, classes=("abusive", "ok"), outputs=outputs)(texts).labels == names


@pytest.mark.parametrize("padding", [None, "<end>"])
def test_an_empty_text_is_a_decoder_s_start_token(tmp_path, padding):
    import torch
    from transformers import GPT2Config, GPT2ForSequenceClassification, GPT2Tokenizer

    vocabulary = {"a": 0, "b": 1, "<end>": 2}
    marks = dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<end>")
    GPT2Tokenizer(vocab=vocabulary, merges=[], pad_token=padding, **marks).save_pretrained(tmp_path)
    torch.manual_seed(0)
    size = {"vocab_size": 3, "n_embd": 8, "n_layer": 1, "n_head": 1, "initializer_range": 1.0}
    model = GPT2ForSequenceClassification(GPT2Config(**size, pad_token_id=vocabulary.get(padding))).eval()
    model.save_pretrained(tmp_path)
    predict = load_hf("m", str(tmp_path), ModelOptions()).predict
    empty, word = (model(torch.tensor([ids])).logits[0].tolist() for ids in ([2], [0, 1]))
    np.testing.assert_allclose(
        [*predict([""]), *predict(["ab", "", ""])], [empty, word, empty, empty], atol=1e-5
    )


def test_a_text_that_spells_out_bart_s_end_token_fails_no_batch(variant):
    layers = {"decoder_layers": 1, "decoder_attention_heads": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    folder = variant("bart", pad_token_id=0, eos_token_id=3, **layers)
    settings = folder / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"eos_token": "[SEP]"}))
    predict, texts = (
        load_hf("m", str(folder), ModelOptions()).predict,
        ["a film", "a [SEP] film", "a dull day"],
    )
    np.testing.assert_allclose(predict(texts), [predict([text])[0] for text in texts], atol=1e-4)


def test_a_graph_is_not_padded_with_a_token_that_its_model_would_read(tiny_bert, tmp_path, monkeypatch):
    from onnxruntime import InferenceSession

    sizes, run = [], InferenceSession.run
    monkeypatch.setattr(
        InferenceSession,
        "run",
        lambda self, names, feed: sizes.append(len(feed["input_ids"])) or run(self, names, feed),
    )
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    for padding in (0, None):
        (tmp_path / "config.json").write_text(json.dumps(config | {"pad_token_id": padding}))
        scorer_of(load_onnx, tmp_path / "model.onnx")(["a film", "a dull film"])
    assert sizes == [2, 1, 1]


def test_a_graph_of_strings_reads_odd_texts_as_its_pipeline_does(training, to_onnx):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*training)
    scorer, texts = scorer_of(load_onnx, to_onnx(model)), ["", "a\0 terrible film", "é 好 wonderful", " "]
    expected = model.predict_proba(texts)
    np.testing.assert_allclose(scorer(texts).probabilities, expected, atol=1e-5)
    np.testing.assert_allclose([scorer([text]).probabilities[0] for text in texts], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings", "warns"),
    [
        ("EfficientNet", {"size": {"height": 32, "width": 32}, "resample": 3}, False),
        (
            "EfficientNet",
            {"size": 32, "resample": 3, "rescale_offset": True, "rescale_factor": 2 / 255},
            False,
        ),
        ("MobileViT", {"size": 40, "crop_size": 32}, False),
        ("Bit", {"size": 40, "crop_size": 32}, False),
        ("ConvNext", {"size": 32, "crop_pct": 0.8}, False),
        ("Levit", {"size": 32, "crop_size": 32}, True),
    ],
)
def test_an_image_model_is_fed_what_its_processor_would_feed_it(tmp_path, caplog, kind, settings, warns):
    import transformers
    from PIL import Image
    from sklearn.datasets import load_sample_image

    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    # As older releases wrote it: bare sizes, and the rest left to the class's defaults.
    (tmp_path / "preprocessor_config.json").write_text(
        json.dumps({"feature_extractor_type": f"{kind}FeatureExtractor", **settings})
    )
    photo = np.array(Image.fromarray(load_sample_image("china.jpg")).resize((90, 60)))
    network, _ = load_network("m", str(tmp_path), ModelOptions(), Form(photo.shape), NetworkOptions())
    fed = []
    network._module.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0]))
    network.predict([photo.tobytes()])
    expected = transformers.AutoImageProcessor.from_pretrained(tmp_path)(
        photo, return_tensors="pt"
    ).pixel_values
    assert ((fed[-1] - expected).abs().mean() > 0.02, "does not redo" in caplog.text) == (warns, warns)
