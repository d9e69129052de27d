import json
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image

from aaa.compat import AttackType, RobustnessCheck, get_grid_pixel_groups, utils
from aaa.errors import AaaError

KEYS = (
    "count_succ count_fail indices_succ indices_fail queries_succ l0_dists_succ l2_dists_succ "
    "adversarial_accuracy queries_succ_mean l0_dists_succ_mean l2_dists_succ_mean l2_dists_succ_mean_pp"
)
X = np.random.default_rng(0).integers(0, 256, (6, 8, 8, 3), dtype=np.uint8)
WEIGHTS = np.random.default_rng(1).normal(size=(192, 3))


class Model:
    def __init__(self, white=255):
        self.white = white

    def predict(self, batch, verbose=True):
        assert verbose is False
        scores = np.exp((batch.reshape(len(batch), -1) / self.white - 0.5) @ WEIGHTS)
        return scores / scores.sum(axis=1, keepdims=True)


Y = Model().predict(X, False).argmax(axis=1)
BYTES = {"pixel_space_min": 0, "pixel_space_max": 255}


@pytest.mark.parametrize(
    ("attack", "params"),
    [
        (AttackType.EVOBA, {"pixel_space_int_flag": True, **BYTES}),
        (AttackType.EPSGREEDY, {"pixel_groups": get_grid_pixel_groups((3, 3), (8, 8))}),
        (AttackType.SIMBA, {"epsilon": 1, **BYTES}),
    ],
)
def test_the_statistics(attack, params, capsys):
    given = dict(params)
    check = RobustnessCheck(Model(), X, [(Y[0] + 1) % 3, *Y[1:]], attack, params)
    with pytest.raises(AaaError):
        check.get_stats()
    stats = check.run_robustness_check()
    assert (set(stats), params, stats) == (set(KEYS.split()), given, check.get_stats())
    assert stats["indices_succ"] == check.get_adversarial_strategy_indices() == [1, 2, 3, 4, 5]
    found = np.array([check.get_adversarial_strategy_perturbed_image(row) for row in range(1, 6)])
    assert (Model().predict(found, False).argmax(axis=1) != Y[1:]).all()
    # In uint8, these differences would wrap round.
    l2 = np.linalg.norm((found.astype(int) - X[1:]).reshape(5, -1), axis=1)
    assert stats["l2_dists_succ"] == pytest.approx(l2)
    assert utils.metrics.image_distance(found[0], X[1], "L2") == pytest.approx(l2[0])
    assert stats["l0_dists_succ"] == (found != X[1:]).sum(axis=(1, 2, 3)).tolist()
    assert stats["l2_dists_succ_mean_pp"] == pytest.approx(l2.mean() / 255 / 192)
    check.print_robustness_stats()
    assert "Perturbed successfully 5/5 images" in capsys.readouterr().out


def test_zero_successes(capsys, tmp_path):
    check = RobustnessCheck(Model(1), X / 255, Y, AttackType.SIMBA, {"steps": 2, "epsilon": 0.004})
    stats = check.run_robustness_check()
    assert (stats["adversarial_accuracy"], np.isnan(stats["queries_succ_mean"])) == (1, True)
    check.print_robustness_stats()
    assert "0/6" in capsys.readouterr().out
    utils.save_robustness_stats_artifacts(check, tmp_path / "new")
    assert json.loads((tmp_path / "new/robustness_stats.json").read_text())["l0_dists_succ_mean"] is None


def test_hard_labels_are_not_robustness():
    class Hard:
        def predict(self, batch):
            return np.eye(3)[Model(1).predict(batch, False).argmax(axis=1)]

    with pytest.warns(UserWarning, match="does not show that the model is robust"):
        stats = RobustnessCheck(Hard(), X / 255, Y, AttackType.SIMBA, {}).run_robustness_check()
    assert np.isnan(stats["adversarial_accuracy"])


def test_noise_is_not_robustness():
    random = np.random.default_rng(0)

    class Noisy:
        def predict(self, batch):
            return np.log(Model(1).predict(batch, False)) + random.normal(0, 0.05, (len(batch), 3))

    with pytest.warns(UserWarning, match="differently from one call to the next"):
        check = RobustnessCheck(Noisy(), X / 255, Y, AttackType.EVOBA, {"steps": 2})
    assert np.isnan(check.run_robustness_check()["adversarial_accuracy"])


def test_a_default_range_gives_way_to_the_data():
    with pytest.warns(UserWarning, match="from 0 to 1"):
        check = RobustnessCheck(
            Model(1), X / 255, Y, AttackType.EPSGREEDY, {"pixel_groups": [[(0, 0), (7, 7)]], "steps": 9}
        )
    check.run_robustness_check()
    found = np.array([check.get_adversarial_strategy_perturbed_image(row) for row in range(6)])
    assert found.max() <= 1
    assert np.argwhere((found != X / 255).any(axis=(0, 3))).tolist() == [[0, 0], [7, 7]]


def test_artifacts(tmp_path, monkeypatch):
    check = RobustnessCheck(Model(1), X / 255, Y, AttackType.EVOBA, {})
    stats = check.run_robustness_check()
    assert all(spent % 30 <= 1 for spent in stats["queries_succ"])
    utils.save_robustness_stats_artifacts(check, tmp_path)
    assert json.loads((tmp_path / "robustness_stats.json").read_text()) == stats
    bars = [
        np.array(Image.open(tmp_path / f"{name}_histogram.png"))[:400, 70:]
        for name in ("l0_dists", "l2_dists", "queries")
    ]
    assert len({each.tobytes() for each in bars}) == 3
    mlflow, logged = MagicMock(), {}
    mlflow.log_artifacts = lambda folder: logged.update(
        original=np.array(Image.open(f"{folder}/5_original.png"))
    )
    monkeypatch.setitem(sys.modules, "mlflow", mlflow)
    utils.generate_mlflow_logs(check, "run")
    assert (logged["original"] == X[5]).all()
    assert mlflow.log_metrics.call_args.args[0]["count_succ"] == 6


@pytest.mark.parametrize(
    ("labels", "attack", "params", "message"),
    [
        (Y[1:], AttackType.EVOBA, BYTES, "labels of shape"),
        (Y, "evoba", {}, "Give AttackType"),
        (Y, AttackType.EPSGREEDY, {}, "needs pixel_groups"),
        (Y, AttackType.EPSGREEDY, {"pixel_groups": [[(8, 0)]]}, "inside the image"),
        (Y, AttackType.SIMBA, {"pixel_space_max": 1}, "pixel_space_max"),
    ],
)
def test_refusals(labels, attack, params, message):
    with pytest.raises(ValueError, match=message):
        RobustnessCheck(Model(), X, labels, attack, params)


def test_helpers():
    assert get_grid_pixel_groups((2, 2), (3, 2)) == [[(0, 0), (0, 1), (1, 0), (1, 1)], [(2, 0), (2, 1)]]
    scores = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    assert [utils.metrics.top_k_accuracy(np.eye(3)[[1, 2]], scores, k) for k in (1, 2)] == [0.5, 1]
