"""Other tools' interfaces, on top of ours. Each is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aaa.compat.coverage import (
        KMultisectionNeuronCoverage,
        NeuronBoundsCoverage,
        NeuronCoverage,
        SuperNeuronActivateCoverage,
        TopKNeuronCoverage,
    )
    from aaa.compat.fuzzer import Fuzzer
    from aaa.compat.robustcheck import AttackType, RobustnessCheck
    from aaa.compat.robustcheck_tools import (
        generate_mlflow_logs,
        get_grid_pixel_groups,
        image_distance,
        save_robustness_stats_artifacts,
        top_k_accuracy,
    )

__all__ = [
    "AttackType",
    "Fuzzer",
    "KMultisectionNeuronCoverage",
    "NeuronBoundsCoverage",
    "NeuronCoverage",
    "RobustnessCheck",
    "SuperNeuronActivateCoverage",
    "TopKNeuronCoverage",
    "generate_mlflow_logs",
    "get_grid_pixel_groups",
    "image_distance",
    "save_robustness_stats_artifacts",
    "top_k_accuracy",
    "utils",
]


def __getattr__(name: str) -> Any:
    if name == "utils":  # RobustCheck's name for these functions
        return import_module("aaa.compat.robustcheck_tools")
    if name in __all__:
        for module in ("robustcheck", "robustcheck_tools", "coverage", "fuzzer"):
            if hasattr(found := import_module(f"aaa.compat.{module}"), name):
                return getattr(found, name)
    raise AttributeError(f"module 'aaa.compat' has no attribute {name!r}")
