"""The shapes, types and outputs that exporters give a graph."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from aaa.errors import AaaError, InputError
from aaa.models.image_onnx import Graph
from aaa.models.onnx import load_onnx
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions

FORM, IMAGES = Form((1, 3, 1)), [b"\0\0\xff", b"\xff\0\0"]
node = helper.make_node


def save(folder, nodes, inputs, outputs, **constants):
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
    return str(folder / "model.onnx")


@pytest.mark.parametrize(
    ("batch", "nodes", "outputs"),
    [
        (1, [node("Squeeze", ["x"], ["y"])], ["y"]),
        ("n", [node("Unsqueeze", ["x", "axes"], ["y"])], ["y"]),
        ("n", [node("Neg", ["x"], ["features"]), node("Relu", ["x"], ["logits"])], ["features", "logits"]),
    ],
    ids=["squeezed", "convolutional", "features first"],
)
def test_each_image_gets_all_its_scores(tmp_path, batch, nodes, outputs):
    path = save(tmp_path, nodes, [("x", TensorProto.FLOAT, [batch, 3])], outputs, axes=[2, 3])
    scores = Graph("m", path, FORM, NetworkOptions()).predict(IMAGES)
    np.testing.assert_allclose(scores, [[0, 0, 1], [1, 0, 0]])


def test_an_output_that_does_not_start_with_the_batch_is_refused(tmp_path):
    path = save(tmp_path, [node("Transpose", ["x"], ["y"])], [("x", TensorProto.FLOAT, ["n", 3])], ["y"])
    with pytest.raises(AaaError, match=r"\[3, 2\] for a batch of 2"):
        Graph("m", path, FORM, NetworkOptions()).predict(IMAGES)


def test_an_image_graph_s_labels_vouch_for_its_columns(tmp_path):
    nodes = [
        node("ArgMax", ["x"], ["best"], axis=1),
        node("Add", ["best", "one"], ["label"]),
        node("Relu", ["x"], ["probabilities"]),
    ]
    path = save(tmp_path, nodes, [("x", TensorProto.FLOAT, ["n", 3])], ["label", "probabilities"], one=1)
    with pytest.raises(InputError, match="columns' order"):
        Graph("m", path, FORM, NetworkOptions()).predict(IMAGES)
    graph = Graph("m", path, FORM, NetworkOptions(), ModelOptions(classes=("1", "2", "3")))
    assert np.argmax(graph.predict(IMAGES), axis=1).tolist() == [2, 0]


def test_bytes_do_not_wrap_round(tmp_path):
    path = save(tmp_path, [node("Identity", ["x"], ["y"])], [("x", TensorProto.UINT8, ["n", 3])], ["y"])
    assert Graph("m", path, FORM, NetworkOptions()).predict(IMAGES)[0].tolist() == [0, 0, 255]
    with pytest.raises(InputError, match="takes bytes"):
        Graph("m", path, FORM, NetworkOptions(mean=128))


@pytest.mark.parametrize("batch", [1, 3])
def test_strings_in_a_fixed_batch(training, to_onnx, batch):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*training)
    graph = onnx.load(path := to_onnx(model, zipmap=False))
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = batch
    onnx.save(graph, path)
    scores = load_onnx("m", str(path), ModelOptions()).predict(training[0])
    np.testing.assert_allclose(scores, model.predict_proba(training[0]), atol=1e-5)


@pytest.mark.parametrize("shape", [[1, 6], [2, 6], ["n", 6]])
def test_a_fixed_number_of_tokens_and_a_mask_of_floats(tiny_bert, tmp_path, shape):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    inputs = [("input_ids", TensorProto.INT32, shape), ("attention_mask", TensorProto.FLOAT, shape)]
    path = save(tmp_path, [node("Identity", ["attention_mask"], ["logits"])], inputs, ["logits"])
    masks = load_onnx("m", path, ModelOptions()).predict(["a film " * 9, "film", "a film"])
    assert masks == [[1] * 6, [1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0]]


def test_fixed_tokens_are_padded_on_the_tokenizers_side(tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path, dirs_exist_ok=True)
    for name, change in (("tokenizer_", {"padding_side": "left"}), ("", {"max_position_embeddings": -1})):
        config = tmp_path / f"{name}config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | change))
    inputs = [("input_ids", TensorProto.INT32, [1, 5]), ("attention_mask", TensorProto.FLOAT, [1, 5])]
    path = save(tmp_path, [node("Identity", ["attention_mask"], ["logits"])], inputs, ["logits"])
    assert load_onnx("m", path, ModelOptions()).predict(["film"]) == [[0, 0, 1, 1, 1]]
