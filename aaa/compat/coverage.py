"""MindArmour's coverage classes, by the papers' definitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from aaa.image.coverage import Bounds, Coverage, CoverageOptions, find_bounds
from aaa.image.data import Images, read_images, split_options
from aaa.image.fuzzer import batches
from aaa.models.classifier import Classifier, ImageModel
from aaa.models.image_loaders import is_module
from aaa.models.pixels import Form


def as_given(model: Any, images: Images, options: dict[str, Any]) -> ImageModel:
    """The model, set to get the arrays as they are by default, since MindArmour does that."""
    options = dict(options)
    activations = options.pop("activations", None)
    _, calling, network = split_options("Fuzzer", options)
    form = images.form
    if is_module(model) or (isinstance(model, str) and model.startswith("onnx:")):
        network = replace(network, model_range=network.model_range or (form.low, form.high))
    if is_module(model) and form.layout == "hwc":
        network = replace(network, model_layout=network.model_layout or "hwc")
    return images.model(model, calling, network, activations)


class CoverageMetrics:
    """One measure of coverage. `options` are those of aaa.fuzz, such as layers and pixel_range."""

    def __init__(
        self,
        model: Any,
        metric: str,
        measuring: CoverageOptions,
        train: Any,
        incremental: bool,
        batch_size: int,
        options: dict[str, Any],
    ) -> None:
        self.metric, self.incremental = metric, incremental
        self._model, self._measuring, self._options = model, measuring, {"batch_size": batch_size, **options}
        self._form: Form | None = None
        self._bounds: Bounds | None = None
        self._coverage: Coverage | None = None
        if train is not None:
            with self.open(images := self.read(train)) as classifier:
                self._bounds = find_bounds(batches(classifier.activations, images.pixels))

    def get_metrics(self, dataset: Any) -> float:
        with self.open(images := self.read(dataset)) as classifier:
            return self.measure(classifier, images.pixels).values[self.metric]

    def read(self, images: Any, labels: Any = None) -> Images:
        """Read images in the range and layout of the first ones, since one dark image could not tell them."""
        layout = split_options("coverage", {k: v for k, v in self._options.items() if k != "activations"})[0]
        if form := self._form:
            layout = replace(
                layout, pixel_range=(form.low, form.high), layout="chw" if form.layout == "chw" else "hwc"
            )
        found = read_images((images, labels), layout, role="images", labelled=labels is not None)
        self._form = found.form
        return found

    @contextmanager
    def open(self, images: Images) -> Iterator[Classifier]:
        with as_given(self._model, images, self._options).open() as classifier:
            yield classifier

    def measure(self, classifier: Classifier, pixels: Any) -> Coverage:
        """The coverage of these images, and if incremental, of all before them."""
        if self._coverage is None or not self.incremental:
            layers = classifier.activations([pixels[0].tobytes()]).layers
            self._coverage = Coverage(list(layers.values()), self._bounds, self._measuring)
        for values in batches(classifier.activations, pixels):
            self._coverage.add(values)
        return self._coverage


class NeuronCoverage(CoverageMetrics):
    def __init__(
        self,
        model: Any,
        threshold: float = 0.1,
        incremental: bool = False,
        batch_size: int = 32,
        *,
        scaled: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            model,
            "nc",
            CoverageOptions(threshold=threshold, scaled=scaled),
            None,
            incremental,
            batch_size,
            options,
        )


class TopKNeuronCoverage(CoverageMetrics):
    def __init__(
        self, model: Any, top_k: int = 3, incremental: bool = False, batch_size: int = 32, **options: Any
    ) -> None:
        super().__init__(model, "tknc", CoverageOptions(top_k=top_k), None, incremental, batch_size, options)


class KMultisectionNeuronCoverage(CoverageMetrics):
    def __init__(
        self,
        model: Any,
        train_dataset: Any,
        segmented_num: int = 100,
        incremental: bool = False,
        batch_size: int = 32,
        **options: Any,
    ) -> None:
        super().__init__(
            model,
            "kmnc",
            CoverageOptions(sections=segmented_num),
            train_dataset,
            incremental,
            batch_size,
            options,
        )


class _BeyondBounds(CoverageMetrics):
    metric: str

    def __init__(
        self, model: Any, train_dataset: Any, incremental: bool = False, batch_size: int = 32, **options: Any
    ) -> None:
        super().__init__(
            model, self.metric, CoverageOptions(), train_dataset, incremental, batch_size, options
        )


class NeuronBoundsCoverage(_BeyondBounds):
    metric = "nbc"


class SuperNeuronActivateCoverage(_BeyondBounds):
    metric = "snac"
