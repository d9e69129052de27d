import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from PIL import Image
from torch import nn

from aaa.errors import InputError
from aaa.image.attacking import attack_images
from aaa.models.classifier import ImageModel
from aaa.models.image_hf import load_network
from aaa.models.image_onnx import Graph
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions

FORM = Form((10, 14, 3))


def as_bytes(images):
    return [image.tobytes() for image in images]


class Net(nn.Module):
    """It has all that gets in a tool's way: a shared, in-place ReLU, dropout, batch norm and view()."""

    def __init__(self, sharpness=1, softmax=False):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm, self.relu = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True)
        self.drop, self.fc, self.out = nn.Dropout(), nn.Linear(4 * 8 * 12, 6), nn.Linear(6, 3)
        self.sharpness, self.softmax = sharpness, softmax

    def forward(self, x):
        x = self.drop(self.relu(self.norm(self.conv(x))))
        x = self.sharpness * self.out(self.relu(self.fc(x.view(len(x), -1))))
        return x.softmax(1) if self.softmax else x


def test_torch_is_fed_as_told_and_left_as_it_was(data):
    net, images = Net(), as_bytes(data[0])
    before = {name: value.clone() for name, value in net.state_dict().items()}
    options = NetworkOptions(mean="0.1,0.2,0.3", std=0.5, model_range=(-1, 1))
    with ImageModel(net, FORM, network=options).open() as model:
        scores, slopes, found = (
            model.scorer.raw(images),
            model.gradients([(i, 1) for i in images]),
            model.activations(images),
        )
    assert all(part.training and not part._forward_hooks for part in net.modules())
    assert all(torch.equal(value, before[name]) for name, value in net.state_dict().items())
    assert all(each.grad is None for each in net.parameters())
    pixels = torch.tensor(data[0], dtype=torch.float32, requires_grad=True)
    fed = ((pixels / 127.5 - 1 - torch.tensor([0.1, 0.2, 0.3])) / 0.5).permute(0, 3, 1, 2).contiguous()
    logits = net.eval()(fed)
    assert np.allclose(scores, logits.detach(), atol=1e-5)
    nn.functional.cross_entropy(logits, torch.ones(8, dtype=int)).backward()
    for ours, theirs in zip(slopes, pixels.grad.numpy(), strict=True):
        assert np.allclose(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), atol=1e-5)
    assert found.layers == {"conv": 4, "norm": 4, "relu": 4, "fc": 6, "relu'": 6, "out": 3}
    assert np.allclose(found.values[:, :4], net.conv(fed).mean((2, 3)).detach(), atol=1e-5)
    assert found.values[:, 12:18].min() < 0 == found.values[:, 18:24].min()


@pytest.mark.parametrize("net", [Net(sharpness=1e4), Net(sharpness=30, softmax=True)])
def test_confidence_does_not_hide_the_gradient(net, data):
    with ImageModel(Net(), FORM).open() as model:
        labels = model(as_bytes(data[0])).predicted
    plain, sure = (attack_images((data[0], labels), "pgd", each, epsilon=0.5).rows for each in (Net(), net))
    assert (sure.status == "fooled").sum() >= (plain.status == "fooled").sum() > 6


def test_layers_are_chosen_by_name(data):
    with ImageModel(Net(), FORM, network=NetworkOptions(layers=["c*", "out"])).open() as model:
        assert model.activations(as_bytes(data[0])).layers == {"conv": 4, "out": 3}
    with (
        ImageModel(Net(), FORM, network=NetworkOptions(layers="x")).open() as model,
        pytest.raises(InputError, match="conv, norm"),
    ):
        model.activations(as_bytes(data[0]))


def test_lenet_in_onnx_and_torch_agree(shared, lenet, digits):
    images, found = as_bytes(digits[0]), []
    for spec in (lenet, f"onnx:{shared}/image/lenet5_mnist.onnx"):
        with ImageModel(spec, Form((32, 32, 1))).open() as model:
            assert (model(images).predicted == digits[1]).all()
            found.append(model.activations(images).values)
    assert found[0].shape == (100, 884)
    assert np.allclose(*found, atol=1e-3)


@pytest.mark.parametrize("shape", [[1, 10, 14, 3], [3, 3, 10, 14], ["n", 3, "h", "w"]])
def test_onnx_layouts_and_fixed_batches(shape, data, linear, tmp_path):
    weights = linear.weights.reshape(10, 14, 3, 3)
    weights = (weights.transpose(2, 0, 1, 3) if shape[1] == 3 else weights).reshape(-1, 3).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["x"], ["f"]), helper.make_node("MatMul", ["f", "w"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "w")],
    )
    path = str(tmp_path / "m.onnx")
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    model = Graph("m", path, FORM, NetworkOptions())
    assert np.allclose(model.predict(as_bytes(data[0])), linear.predict(data[0]), atol=1e-4)
    assert [each.layers for each in model.activations(as_bytes(data[0]))] == [{"f": 420, "y": 3}] * 8
    with pytest.raises(InputError, match="takes images of shape"):
        Graph("m", path, Form((10, 14, 1)), NetworkOptions())


@pytest.mark.parametrize("kind", ["ConvNext", "ViT", "Bit"])
def test_hf_preprocessing_agrees_with_the_processor(kind, tmp_path):
    import transformers
    from sklearn.datasets import load_sample_image

    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4], depths=[1], id2label=dict(enumerate("aab"))
    )
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    sizes = {
        "ConvNext": {"size": {"shortest_edge": 32}},
        "ViT": {"size": {"height": 32, "width": 32}},
        "Bit": {"size": {"shortest_edge": 40}, "crop_size": {"height": 32, "width": 32}},
    }
    processor = getattr(transformers, f"{kind}ImageProcessorPil")(**sizes[kind], image_mean=[0.4, 0.5, 0.6])
    processor.save_pretrained(tmp_path)
    photo = np.array(Image.fromarray(load_sample_image("china.jpg")).resize((90, 60)))
    network, traits = load_network("m", str(tmp_path), ModelOptions(), Form(photo.shape), NetworkOptions())
    fed = []
    network._module.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0]))
    network.predict([photo.tobytes()])
    assert (fed[-1] - processor(photo, return_tensors="pt").pixel_values).abs().mean() < 0.01
    assert traits.classes == ("a (0)", "a (1)", "b")
    assert network.gradients([(photo.tobytes(), 0, False)])[0].shape == photo.shape


def test_a_command_gets_png_files(data, tmp_path):
    (tmp_path / "m.py").write_text(
        "import base64, io, json, sys\nfrom PIL import Image\nfor line in sys.stdin:\n"
        "    print([Image.open(io.BytesIO(base64.b64decode(json.loads(line)))).getpixel((13, 9))[2], -1])"
    )
    with ImageModel(f"cmd:{sys.executable} {tmp_path}/m.py", FORM).open() as model:
        assert [row[0] for row in model.scorer.raw(as_bytes(data[0]))] == data[0][:, 9, 13, 2].tolist()


def test_scikit_learn_gets_flat_rows(data):
    from sklearn.linear_model import LogisticRegression

    x, names = data[0] / 255, np.array(["ant", "bee", "cat"])[data[1]]
    model = LogisticRegression().fit(x.reshape(8, -1), names)
    found = attack_images((x, names), "frugal-pixels", model).adversarial
    assert (model.predict(found.reshape(8, -1)) != names).all()
