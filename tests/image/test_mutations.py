import numpy as np
import pytest

from aaa.errors import InputError
from aaa.image.config import read_config
from aaa.image.mutations import MUTATIONS, automatic, mutate


@pytest.fixture(params=[(41, 41, 1), (41, 41, 3), (41, 61, 1), (61, 41, 3)], ids=str)
def shape(request):
    return request.param


def spot(shape, down=0, across=0, size=1):
    """A white square on black, this far from the centre."""
    image, row, column = np.zeros(shape, np.uint8), shape[0] // 2 + down, shape[1] // 2 + across
    image[row - size : row + size + 1, column - size : column + size + 1] = 255
    return image


def moments(image):
    """The mean and covariance of (down, across), from the centre."""
    assert (image == image[..., :1]).all()
    places = np.indices(image.shape[:2]).reshape(2, -1) - np.array(image.shape[:2])[:, None] // 2
    weights = image[..., 0].ravel()
    return np.average(places, axis=1, weights=weights), np.cov(places, aweights=weights, ddof=0)


def flat(shape, value=128):
    return np.full(shape, value, np.uint8)


SQUARE = [[0, 0], [9, 0], [0, 9], [9, 9]]


@pytest.mark.parametrize(
    ("method", "params", "expected"),
    [
        ("Translate", {"x_bias": 0.1, "y_bias": -0.2}, lambda h, w: (4 - 0.2 * h, 10 + 0.1 * w)),
        ("Scale", {"factor_x": 0.5, "factor_y": 2}, lambda h, w: (8, 5)),
        ("Rotate", {"angle": 90, "fit": False}, lambda h, w: (-10, 4)),
        ("Rotate", {"angle": 90}, lambda h, w: (-10 * h / w, 4 * w / h)),
        ("Shear", {"factor": 0.5, "fit": False}, lambda h, w: (4, 12)),
        ("Shear", {"factor": 0.5, "direction": "vertical"}, lambda h, w: (9 * h / (h + w / 2), 10)),
        ("Perspective", {"ori_pos": SQUARE, "dst_pos": np.add(SQUARE, (3, -2))}, lambda h, w: (2, 13)),
    ],
)
def test_a_warp_takes_a_point_where_it_should(method, params, expected, shape):
    assert moments(mutate(spot(shape, 4, 10), method, params))[0] == pytest.approx(
        expected(*shape[:2]), abs=0.2
    )


def test_perspective_takes_each_corner_to_its_place(shape):
    corners, places = [[8, 8], [30, 8], [8, 30], [30, 30]], [[11, 6], [27, 12], [5, 33], [33, 27]]
    for (x, y), (u, v) in zip(corners, places, strict=True):
        image = flat(shape, 0)
        image[y, x] = 255
        assert (mutate(image, "Perspective", {"ori_pos": corners, "dst_pos": places})[v, u] == 255).all()


@pytest.mark.parametrize("mode", ["horizontal", "vertical"])
def test_curve(mode, shape):
    turn = (lambda image: image) if mode == "horizontal" else (lambda image: image.swapaxes(0, 1))
    image = flat(shape, 0)
    turn(image)[20] = 255
    rows = turn(mutate(image, "Curve", {"curves": 2, "depth": 5, "mode": mode})).sum(axis=2).argmax(axis=0)
    assert rows == pytest.approx(20 - 5 * np.sin(4 * np.pi * np.arange(len(rows)) / len(rows)), abs=0.51)


def test_gaussian_blur(shape):
    blurred = mutate(spot(shape), "GaussianBlur", {"ksize": 3})
    assert moments(blurred)[1] == pytest.approx(np.eye(2) * (2 / 3 + 1.4**2), abs=0.25)
    assert np.ptp(np.nonzero(blurred)[1]) == 8


def test_motion_blur(shape):
    along = [
        moments(mutate(spot(shape), "MotionBlur", {"degree": 9, "angle": angle}))[1] for angle in (0, 45)
    ]
    assert along[0] == pytest.approx(np.diag([2 / 3, 2 / 3 + 80 / 12]), abs=0.1)
    assert along[1][0, 1] == pytest.approx(-81 / 24, abs=0.2)
    assert (mutate(flat(shape), "MotionBlur", {}) == 128).all()  # and is not stretched


@pytest.mark.parametrize("center", [True, False])
def test_gradient_blur(center, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    blurred = mutate(noise, "GradientBlur", {"point": [5, 8], "center": center})
    near, far = np.s_[:10, 4:12], np.s_[-4:, -4:]
    sharp, soft = (near, far) if center else (far, near)
    assert (blurred[sharp] == noise[sharp]).all()
    assert blurred[soft].std() < noise[soft].std() / 3


@pytest.mark.parametrize("method", ["UniformNoise", "GaussianNoise"])
def test_noise(method, shape):
    noise = mutate(flat(shape), method, {"factor": 0.2}) - 128.0
    assert (noise.mean(), noise.std()) == pytest.approx((0, 51 / 3**0.5), abs=1.6)
    assert (abs(noise).max() <= 51) == (method == "UniformNoise")


def test_salt_and_pepper(shape):
    image = mutate(flat(shape), "SaltAndPepperNoise", {"factor": 0.3})
    assert [(image == value).all(axis=2).mean() for value in (0, 128, 255)] == pytest.approx(
        [0.15, 0.7, 0.15], abs=0.03
    )


def test_natural_noise(shape):
    params = {"ratio": 0.01, "k_x_range": (1, 2), "k_y_range": (5, 6)}
    image = mutate(flat(shape, 200), "NaturalNoise", params)
    dark = (image < 100).all(axis=2)
    assert (image[~dark] == 200).all()
    assert dark.mean() == pytest.approx(0.04, abs=0.01)
    assert (dark[1:] & dark[:-1]).sum() > 4 * (dark[:, 1:] & dark[:, :-1]).sum()


def test_contrast(shape):
    found = [mutate(flat(shape, value), "Contrast", {"alpha": 2, "beta": -50}) for value in (10, 100, 200)]
    assert [np.unique(each).tolist() for each in found] == [[0], [150], [255]]


def test_gradient_luminance(shape):
    def lit(**params):
        return mutate(
            flat(shape, 100), "GradientLuminance", {"start_point": (0, 0), "bright_rate": 0.2, **params}
        )

    assert lit(mode="horizontal")[7, :, -1] == pytest.approx(np.linspace(100, 151, shape[1]), abs=0.51)
    assert lit(mode="vertical", pattern="dark")[:, 7, 0] == pytest.approx(
        np.linspace(20, 224, shape[0]), abs=0.51
    )
    circle = lit()[..., 0]
    assert (circle[0, 0], circle[-1, -1]) == (100, 151)
    assert circle[3, 4] == circle[0, 5] > 100
    assert lit(color_end=(255, 0, 0))[-1, -1].tolist() == ([151, 100, 100] if shape[2] == 3 else [115])


@pytest.mark.parametrize("method", MUTATIONS)
def test_automatic_parameters_are_valid_and_grow_with_strength(method, shape):
    image = spot(shape, 3, 5, 9) // 2 + 60
    changes = []
    for strength in (0.2, 1):
        drawn = [automatic(method, shape, strength, np.random.default_rng(seed)) for seed in range(6)]
        read_config([{"method": method, "params": {k: [v] for k, v in each.items()}} for each in drawn])
        mutants = [mutate(image, method, each, 1) for each in drawn]
        assert all((each.shape, each.dtype) == (shape, np.uint8) for each in mutants)
        changes.append(abs(np.array(mutants, float) - image).mean())
    assert 0 < changes[0] < changes[1]
    for tiny in ((1, 1, 1), (2, 5, 4)):
        assert mutate(flat(tiny), method, automatic(method, tiny, 1, np.random.default_rng(0))).shape == tiny


def test_automatic_ranges_keep_the_label(lenet, digits):
    import torch

    rng = np.random.default_rng(0)
    for method in MUTATIONS:
        x = np.array(
            [mutate(e[..., None], method, automatic(method, (32, 32, 1), 1, rng)) for e in digits[0]]
        )
        assert (
            lenet(torch.tensor(x).permute(0, 3, 1, 2) / 255).argmax(1).numpy() == digits[1]
        ).mean() > 0.7, method


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("Spin", {}, "is no mutation"),
        ("Rotate", {"angel": [1]}, "no parameter 'angel'"),
        ("Rotate", {"angle": 10}, "must be a list"),
        ("Rotate", {"angle": ["ten"]}, "Give a number"),
        ("Scale", {"factor_x": [0]}, "from 0.01"),
        ("Curve", {"mode": ["circle"]}, "horizontal or vertical"),
        ("Perspective", {"auto_param": [True, False]}, "needs ori_pos and dst_pos"),
        ("GradientBlur", {"point": [5, 5]}, "two numbers"),
        ("MDIIM", {"norm_level": [3]}, "1, 2 or 'inf'"),
    ],
)
def test_bad_configs(method, params, message):
    with pytest.raises(InputError, match=message):
        read_config([{"method": method, "params": params}])
