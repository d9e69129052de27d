import numpy as np
import pytest


class Linear:
    """Three classes on colour images of 10 by 14, with gradients and activations. It takes uint8 HWC."""

    def __init__(self):
        weights = np.random.default_rng(0).normal(size=(10 * 14 * 3, 3))
        self.weights, self.asked = weights - weights.mean(axis=0), 0

    def predict(self, images):
        self.asked += len(images)
        return (images.reshape(len(images), -1) / 255) @ self.weights

    def gradient(self, images, labels):
        scores = np.exp(self.predict(images))
        scores[np.arange(len(labels)), labels] = 0
        pull = scores / scores.sum(axis=1, keepdims=True) - np.eye(3)[labels]
        return (pull @ self.weights.T).reshape(images.shape)

    def activations(self, images):
        return {"pixels": images / 255, "logits": self.predict(images)}


@pytest.fixture
def linear():
    return Linear()


@pytest.fixture
def data():
    """Eight images, and the labels that the linear model gives them."""
    x = np.random.default_rng(1).integers(0, 256, (8, 10, 14, 3), dtype=np.uint8)
    return x, Linear().predict(x).argmax(axis=1)


@pytest.fixture(scope="session")
def lenet(shared):
    from benchmarks.image_models import lenet

    return lenet(shared / "image")


@pytest.fixture(scope="session")
def digits(shared):
    from benchmarks.image_models import digits

    return digits(shared / "image")


@pytest.fixture
def folder_of(tmp_path):
    """Writes a folder of PNG files for each class."""
    from PIL import Image

    def write(x, y):
        for row, (image, label) in enumerate(zip(x, y, strict=True)):
            (tmp_path / "classes" / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / "classes" / str(label) / f"{row}.png")
        return tmp_path / "classes"

    return write
