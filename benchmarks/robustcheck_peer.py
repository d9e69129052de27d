"""One attack on LeNet-5 and the 100 digits, by RobustCheck or by aaa. It prints a line of JSON.

python -m benchmarks.robustcheck_peer DATA_FOLDER ATTACK [robustcheck|aaa]

RobustCheck needs an environment of its own: pip install robustcheck==1.1.0 torch==2.13.0.
Both tools get the same model object, arrays and parameters. Imports are not timed.
"""

import contextlib
import json
import os
import random
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.image_models import digits, lenet

GROUPS = [
    [(top + row, left + column) for row in range(4) for column in range(4)]
    for top in range(0, 32, 4)
    for left in range(0, 32, 4)
]
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "evoba": ("EVOBA", {"clean_memory": False}),
    # The version on PyPI draws from 0 to 255, whatever it is told.
    "epsilon-greedy": ("EPSGREEDY", {"pixel_groups": GROUPS, "pixel_space_max": 255}),
    "simba": ("SIMBA", {"epsilon": 1.0, "steps": 1000}),
}


class Model:
    def __init__(self, folder: Path, white: float) -> None:
        self.network, self.white, self.seconds = lenet(folder), white, 0.0

    def predict(self, images: Any, verbose: bool = False) -> Any:
        start = time.perf_counter()
        with torch.no_grad():
            batch = torch.from_numpy(np.asarray(images, np.float32)).permute(0, 3, 1, 2)
            scores = self.network(batch if self.white == 1 else batch / self.white).softmax(1).numpy()
        self.seconds += time.perf_counter() - start
        return scores


def main(folder: str, attack: str, tool: str = "robustcheck") -> None:
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true", MPLBACKEND="Agg")
    torch.set_num_threads(1)
    random.seed(0)
    np.random.seed(0)
    modules = ("aaa.compat",) * 2 if tool == "aaa" else ("robustcheck", "robustcheck.types.AttackType")
    check, kinds = import_module(modules[0]).RobustnessCheck, import_module(modules[1]).AttackType
    (x, y), (kind, params) = digits(Path(folder)), SETTINGS[attack]
    model = Model(Path(folder), params.get("pixel_space_max", 1))
    x = (x / (255 / model.white)).astype(np.float32)[..., None]
    wall, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        stats = check(model, x, y, kinds[kind], params).run_robustness_check()
    found = {
        "seconds": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "in the model": model.seconds,
    }
    names = {"fooled": "count_succ", "queries": "queries_succ_mean", "l0": "l0_dists_succ_mean"}
    print(json.dumps(found | {name: float(stats[key]) for name, key in names.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
