import gc

import numpy as np
import pytest
from PIL import Image

from aaa.compat import AttackType, RobustnessCheck
from aaa.errors import AaaError, InputError
from aaa.image.attacking import attack_images


class Plain:
    def __init__(self, lenet, answer=lambda scores: scores):
        self.lenet, self.answer = lenet, answer

    def predict(self, images):
        import torch

        batch = torch.tensor(images).reshape(-1, 1, 32, 32) / 255
        return self.answer(self.lenet(batch).detach().numpy())


def one_hot(scores):
    return np.eye(10)[scores.argmax(axis=1)]


@pytest.fixture
def few(digits):
    """Sorted by class, as a folder is."""
    order = np.argsort(digits[1][:4])
    return digits[0][order], digits[1][order]


def test_every_form_gives_the_same_images_and_they_still_fool(few, lenet, shared, folder_of, tmp_path):
    (x, y), onnx = few, f"onnx:{shared}/image/lenet5_mnist.onnx"
    runs = [
        ((x, y), lenet, {}),
        ((x[..., None], y), Plain(lenet), {}),
        (((x / 255).astype(np.float32)[:, None], np.eye(10)[y]), lenet, {}),
        (((x / 255 - 0.5) * 2, y), lenet, {"pixel_range": "-1,1", "model_range": "0,1"}),
        (folder_of(x, y), onnx, {}),
    ]
    saved, frozen = [], gc.get_freeze_count()
    for data, model, options in runs:
        results = attack_images(data, "frugal-pixels", model, out=tmp_path / "out", **options)
        images = np.array([Image.open(tmp_path / "out" / "adversarial" / f"{row}.png") for row in range(4)])
        assert (Plain(lenet).predict(images).argmax(axis=1) != y).all()
        assert results.warnings == []
        saved.append((images.tobytes(), results.queries, results.metrics))
    assert saved == saved[:1] * len(runs)
    assert gc.get_freeze_count() <= frozen


def test_prepared_values_do_not_reach_a_network_in_another_range(few, lenet, shared):
    for model in (lenet, f"onnx:{shared}/image/lenet5_mnist.onnx"):
        with pytest.raises(InputError, match='model_range="-1,1"'):
            attack_images((few[0] / 127.5 - 1, few[1]), "simba", model, pixel_range="-1,1")


def test_a_failing_network_is_told_what_it_was_given(few, lenet):
    with pytest.raises(AaaError, match="28x28, grey, CHW, floats from 0 to 1"):
        attack_images((few[0][:, 2:-2, 2:-2], few[1]), "simba", lenet)


def test_blind_successes_warn_that_their_cost_is_too_high(few, lenet):
    results = attack_images(few, "frugal-pixels", Plain(lenet, one_hot))
    assert (results.statuses["fooled"], results.inconclusive) == (4, False)
    assert "flat on 4 of the fooled rows" in " ".join(results.warnings)
    params = {"pixel_space_max": 255, "one_step_perturbation_pixel_count": 20, "generation_size": 5}
    check = RobustnessCheck(Plain(lenet, one_hot), *few, AttackType.EVOBA, params)
    with pytest.warns(UserWarning, match="4 of the fooled images"):
        check.run_robustness_check()


def test_robustness_check_warns_of_a_model_that_answers_at_random(few, lenet):
    rng = np.random.default_rng(0)
    noisy = Plain(lenet, lambda scores: scores + 5 * rng.normal(size=scores.shape))
    with pytest.warns(UserWarning, match="answers the same image differently"):
        RobustnessCheck(noisy, *few, AttackType.EVOBA, {"pixel_space_max": 255})


def test_a_missing_parameter_is_refused(few, lenet):
    with pytest.raises(InputError, match="epsilon is 'None'"):
        attack_images(few, "pgd", lenet, params={"epsilon": None})
    with pytest.raises(InputError, match="attack_params is None"):
        RobustnessCheck(Plain(lenet), *few, AttackType.EVOBA, None)


def test_simba_s_weak_defaults_bring_a_warning(few, lenet):
    check = RobustnessCheck(Plain(lenet), *few, AttackType.SIMBA, {"pixel_space_max": 255})
    with pytest.warns(UserWarning, match="too weak"):
        assert check.run_robustness_check()["count_succ"] == 0
