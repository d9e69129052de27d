"""Each image attack's defining steps, on made-up models where they matter. They run as bare generators."""

from random import Random
from typing import NamedTuple

import numpy as np

from aaa.image.attacks import ATTACKS, ImageTask
from aaa.protocol import Goal, Help, Try

GREY = 128


class Run(NamedTuple):
    found: object
    # The images of each Try, and each image whose gradient was taken.
    batches: list
    differentiated: list

    @property
    def tried(self):
        return [image for batch in self.batches for image in batch]


def grey(side, channels=1):
    return np.full((side, side, channels), GREY, np.uint8)


def moved(image):
    return image.astype(float) - GREY


def attack(name, image, margin, gradient=None, *, budget=500, **params):
    """Run an attack against a function from an image to its margin, which fools above 0."""

    def verdict(candidate):
        value = float(margin(candidate))
        return Goal(0).judge(int(value > 0), [1 / (1 + np.exp(value)), 1 / (1 + np.exp(-value))])

    search = ATTACKS[name].search(ImageTask(image, verdict(image), Random(0), budget), **params)
    batches, differentiated, reply, spent = [], [], None, 0
    while spent < budget:
        try:
            request = search.send(reply)
        except StopIteration as end:
            return Run(end.value, batches, differentiated)
        if isinstance(request, Help):
            differentiated += request.items
            reply = [gradient(each) for each in request.items]
            continue
        images = [each.copy() for each in request.inputs]
        spent += len(images)
        if isinstance(request, Try):
            batches.append(images)
        reply = [verdict(each) for each in images]
    return Run(None, batches, differentiated)


def changed(image, other):
    """The positions at which two images differ."""
    return {tuple(position) for position in np.argwhere((image != other).any(axis=2)).tolist()}


def any_change_helps(side):
    """A model that is never fooled, and that each changed pixel moves by an amount of its own."""
    weights = np.random.default_rng(0).uniform(0.01, 0.02, (side, side, 1))
    return lambda image: (weights * (image != GREY)).sum() - 10


def test_frugal_pixels_uses_extreme_colours():
    run = attack("frugal-pixels", grey(8, 3), any_change_helps(8), budget=50)
    assert set(np.unique(run.tried)) == {0, GREY, 255}


def test_frugal_pixels_retries_the_runners_up_on_top_of_the_best():
    image, margin = grey(64), any_change_helps(64)
    first, second = attack("frugal-pixels", image, margin, budget=20).batches
    best, *others = [changed(each, image) for each in sorted(first, key=margin, reverse=True)]
    retried = [changed(each, image) for each in second]
    assert best | others[0] in retried
    assert best | others[1] in retried


def test_frugal_pixels_tries_new_pixels_beside_those_that_worked():
    image = grey(64)
    batches = attack("frugal-pixels", image, any_change_helps(64), budget=20).batches
    first, second = (set().union(*(changed(each, image) for each in batch)) for batch in batches)
    # By chance, about one new pixel in 16 would be this near to an earlier one.
    near = [new for new in second - first if any(np.abs(np.subtract(new, old)).max() <= 2 for old in first)]
    assert len(near) >= 4


def test_frugal_pixels_takes_back_the_edits_that_were_not_needed():
    def margin(image):
        return 0.001 * (image != GREY).sum() + 2 * (image[5, 9, 0] != GREY) - 1

    image = grey(12)
    run = attack("frugal-pixels", image, margin, budget=2000)
    assert len(changed(next(each for each in run.tried if margin(each) > 0), image)) > 1
    assert changed(run.found, image) == {(5, 9)}


def test_epsilon_greedy_favours_the_patch_that_pays_and_still_explores():
    def margin(image):
        return 0.01 * (image[:8, :8] != GREY).any(axis=2).sum() - 1

    image = grey(32, 3)
    tried = attack("epsilon-greedy", image, margin, patch=8, explore=0.2).tried[100:]
    # Only edits inside the patch are kept, so a change outside it is that query's own.
    outside = [any(max(position) >= 8 for position in changed(each, image)) for each in tried]
    assert 0.1 < np.mean(outside) < 0.3


def test_simba_moves_each_value_in_the_direction_that_helps():
    signs = np.random.default_rng(0).choice((-1, 1), (4, 4, 1))
    run = attack("simba", grey(4), lambda image: (signs * moved(image)).sum() / 51 - 15.5, epsilon=0.2)
    assert np.array_equal(moved(run.found), 51 * signs)


def test_square_starts_from_vertical_stripes():
    start = moved(attack("square", grey(16, 3), lambda image: -1, budget=1).tried[0])
    assert (start == start[0]).all()
    assert set(np.unique(start)) == {-8, 8}


def test_square_keeps_only_the_squares_that_help():
    # Nine values in ten must have the right sign, which a random walk never reaches.
    signs = np.random.default_rng(0).choice((-1, 1), (8, 8, 1))
    run = attack("square", grey(8), lambda image: (signs * moved(image)).mean() / 8 - 0.8, budget=1000)
    assert run.found is not None


def test_square_shrinks_its_squares_as_the_budget_is_spent():
    start, *later = attack("square", grey(32, 3), lambda image: -1, budget=200).tried
    # Nothing is kept, and a square that spans a column's stripe changes all of its rows there.
    heights = [len({row for row, _ in changed(each, start)}) for each in later]
    assert heights == sorted(heights, reverse=True)
    assert heights[0] > 5 * heights[-1]


def test_fgsm_moves_every_value_by_epsilon_however_small_its_gradient():
    slope = np.random.default_rng(0).normal(size=(8, 8, 1)) ** 5
    run = attack("fgsm", grey(8), lambda image: -1, lambda image: slope)
    assert np.array_equal(moved(run.found), 8 * np.sign(slope))


def test_pgd_takes_each_gradient_where_it_now_is():
    # The peak is well within epsilon, so steps along the first gradient would pass it.
    peak = np.random.default_rng(0).choice((-4, -2, 2, 4), (8, 8, 1))

    def margin(image):
        return 0.5 - np.abs(peak - moved(image)).max()

    run = attack("pgd", grey(8), margin, lambda image: peak - moved(image), random_start=0)
    assert np.array_equal(moved(run.found), peak)


def test_pgd_s_random_start_leaves_a_point_with_no_gradient():
    def margin(image):
        return np.abs(moved(image)).mean() - 6

    assert margin(attack("pgd", grey(8), margin, moved).found) > 0
    assert margin(attack("pgd", grey(8), margin, moved, random_start=0).found) < 0


def test_mdiim_s_momentum_carries_it_over_a_stretch_with_no_gradient():
    def margin(image):
        return moved(image).mean() - 7

    def gradient(image):
        return (image == GREY).astype(float)

    assert margin(attack("mdiim", grey(8), margin, gradient, diversity=0).found) > 0
    assert margin(attack("mdiim", grey(8), margin, gradient, diversity=0, decay=0).found) < 0


def test_mdiim_does_not_let_one_steep_gradient_outweigh_the_later_ones():
    slopes = iter([1000.0] + [-1.0] * 19)
    run = attack(
        "mdiim", grey(8), lambda image: -1, lambda image: np.full(image.shape, next(slopes)), diversity=0
    )
    assert (moved(run.found) == -8).all()


def test_mdiim_takes_about_half_of_its_gradients_on_shrunken_padded_copies():
    run = attack("mdiim", grey(64), lambda image: -1, lambda image: np.ones(image.shape), steps=100)
    copies = [image for image in run.differentiated if (image == 0).any()]
    assert 30 <= len(copies) <= 60
    assert len({(image == 0).tobytes() for image in copies}) > 10
    assert max((image == 0).mean() for image in copies) < 0.2


def test_mdiim_moves_a_copy_s_gradient_back_to_the_pixels_that_it_came_from():
    image = np.random.default_rng(0).choice((100, 156), (64, 64, 1)).astype(np.uint8)
    run = attack("mdiim", image, lambda image: -1, moved, diversity=1, steps=1)
    outwards = np.sign(moved(run.found) - moved(image)) * np.sign(moved(image))
    # Shrinking leaves some pixels out, and they get no gradient.
    assert set(np.unique(outwards)) == {0, 1}
    assert outwards.mean() > 0.8
