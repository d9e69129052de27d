"""Other libraries and systems. MPS and Windows are simulated: each test imposes the one rule that differs."""

import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import aaa
from aaa.engine import workers
from aaa.errors import InputError
from aaa.models import command, image_hf, pretrained, tokens
from aaa.models.onnx import _AFTER_PADDING, _positions, load_onnx
from aaa.models.options import ModelOptions
from aaa.models.pixels import Form, NetworkOptions
from aaa.text.helpers import meaning, networks


@pytest.fixture
def on_mps():
    """Makes a tensor that says it is on MPS, and fails where that would, until it is moved to the CPU."""
    import torch

    class OnMps(torch.Tensor):
        device = SimpleNamespace(type="mps")

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            if function is torch.Tensor.cpu:
                return result.as_subclass(torch.Tensor)
            if getattr(function, "__name__", "") in ("double", "interpolate"):
                raise TypeError("MPS has no float64, and no gradient for antialiasing")
            return result

    return lambda tensor: tensor.as_subclass(OnMps)


@pytest.mark.filterwarnings("ignore:at..frobenius_norm")
def test_the_encoder_makes_no_float64_on_mps(on_mps, monkeypatch):
    import torch

    states = SimpleNamespace(last_hidden_state=on_mps(torch.ones(1, 3, 4)))
    network = SimpleNamespace(
        model=lambda **_: states, each=lambda _, forward, __: forward({"attention_mask": torch.ones(1, 3)})
    )
    monkeypatch.setattr(meaning, "load_network", lambda *_: network)
    assert meaning.similarity("any")([("a", "a")]) == [1.0]


def test_images_are_not_resized_on_mps(on_mps):
    import torch

    assert image_hf._fit({"size": {"height": 4, "width": 4}}, on_mps(torch.ones(1, 3, 8, 8))).shape[2] == 4


@pytest.mark.parametrize("route", [{"model": lambda texts: [0.9] * len(texts)}, {"rounds": True}])
def test_helper_models_go_to_the_device(tiny_bert, tmp_path, route):
    options = {"metrics": "similarity", "helpers": {"encoder": tiny_bert}, "out": tmp_path, **route}
    networks.load_network("encoder", str(tiny_bert), "AutoModel")
    with pytest.raises(InputError, match="nowhere: torch cannot use it"):
        aaa.attack({"text": ["a dull film", "fine"], "label": [1, 0]}, "evasion", device="nowhere", **options)


@pytest.mark.parametrize(
    ("platform", "line", "words"),
    [
        (
            "win32",
            r'npx C:\models\m.js "C:\my files\" #1',
            [r"C:\npx.cmd", r"C:\models\m.js", "C:\\my files\\", "#1"],
        ),
        ("linux", r"npx my\ model.js 'a b' #1", ["npx", "my model.js", "a b", "#1"]),
    ],
)
def test_a_command_keeps_its_backslashes_on_windows(monkeypatch, platform, line, words):
    monkeypatch.setattr(command, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(command, "shutil", SimpleNamespace(which=lambda _: r"C:\npx.cmd"))
    assert command.load_command("m", line, ModelOptions()).predict.args[1] == words


def test_on_windows_a_worker_waits_on_its_parent_s_handle(monkeypatch):
    waited = []
    api = SimpleNamespace(
        SYNCHRONIZE=1,
        INFINITE=-1,
        OpenProcess=lambda _access, _inherit, number: f"handle {number}",
        WaitForSingleObject=lambda *arguments: waited.append(arguments),
    )
    monkeypatch.setitem(sys.modules, "_winapi", api)
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    workers._wait_for_end(-7)
    assert waited == [("handle -7", -1)]


def small(kind):
    from transformers import AutoConfig, AutoModelForSequenceClassification

    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    own = {"longformer": {"attention_window": 4}, "luke": {"entity_vocab_size": 4}}.get(kind, {})
    config = AutoConfig.for_model(kind, **size, **own, vocab_size=30, max_position_embeddings=34)
    return AutoModelForSequenceClassification.from_config(config).eval()


@pytest.mark.parametrize("kind", ["bert", *_AFTER_PADDING])
def test_a_graph_has_as_many_positions_as_its_model(kind):
    model = small(kind)
    assert _positions(model.config) == pretrained.positions(model) == (34 if kind == "bert" else 32)


@pytest.mark.filterwarnings("ignore")
def test_roberta_in_onnx_reads_a_long_text(tiny_bert, tmp_path):
    import torch
    from transformers import AutoTokenizer

    model = small("roberta")
    model.config.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tiny_bert, model_max_length=int(1e30))
    tokenizer.save_pretrained(tmp_path)
    text = "a dull film " * 50
    ids = tokenizer([text], truncation=True, max_length=32, return_tensors="pt")["input_ids"]
    names = {"input_names": ["input_ids"], "output_names": ["logits"], "dynamic_axes": {"input_ids": [1]}}
    expected = model(ids).logits.tolist()
    torch.onnx.export(model, (ids,), tmp_path / "model.onnx", dynamo=False, **names)
    backend = load_onnx("m", str(tmp_path / "model.onnx"), ModelOptions())
    np.testing.assert_allclose(backend.predict([text]), expected, atol=1e-5)
    assert backend.services[tokens.CUT]([text]) == [32]


def test_timm_s_settings_resize_and_crop_as_timm_does():
    import torch
    from PIL import Image

    image = np.add.outer(np.arange(60) * 2, np.arange(90)).astype(np.uint8)
    steps = image_hf._timm_steps({"input_size": (1, 32, 32), "crop_pct": 0.9, "interpolation": "bicubic"})
    ours = image_hf._fit(steps, torch.from_numpy(image)[None, None].float())[0, 0]
    # The short side goes to 35, and torchvision rounds the margin of 1.5 up.
    theirs = Image.fromarray(image).resize((52, 35), Image.Resampling.BICUBIC).crop((10, 2, 42, 34))
    np.testing.assert_allclose(ours, np.array(theirs), atol=1.1)


def test_a_timm_model_names_the_extra(tmp_path):
    if find_spec("timm"):
        pytest.skip("timm is installed")
    (tmp_path / "config.json").write_text(
        '{"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {}}'
    )
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match=r"\[timm\]"):
        image_hf.load_network("m", str(tmp_path), ModelOptions(), Form((8, 8, 3)), NetworkOptions())


# timm needs torchvision, which has no build on PyPI for the torch that the tests pin.
@pytest.mark.skipif(not find_spec("timm"), reason="needs timm")
def test_a_timm_model_is_fed_what_timm_would_feed_it(caplog):
    import torch
    from PIL import Image
    from sklearn.datasets import load_sample_image

    photo, name = load_sample_image("flower.jpg"), "timm/resnet18.a1_in1k"
    network, traits = image_hf.load_network("m", name, ModelOptions(), Form(photo.shape), NetworkOptions())
    import timm

    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected, fed = prepare(Image.fromarray(photo))[None], []
    network._module.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0]))
    assert network.predict([photo.tobytes()]).argmax() == model(expected).argmax()
    # PIL rounds to whole levels, and a level is 0.0175 here.
    assert torch.abs(fed[0] - expected).mean() < 0.01
    assert len(set(traits.classes)) == 1000 and "resizes" not in caplog.text
