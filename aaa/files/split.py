"""A seeded, stratified split or sample of one data set."""

from math import inf
from numbers import Real

from aaa.errors import InputError
from aaa.files.labelled import Labelled
from aaa.protocol import random_stream


def split(data: Labelled, test_size: float, seed: int) -> tuple[Labelled, Labelled]:
    """Training and test parts, each in the input's order. `test_size` is a share, or a number of posts."""
    total = len(data.posts)
    if not 0 < test_size < total or (test_size >= 1 and test_size != int(test_size)):
        raise InputError(
            f"--test-size is {test_size:g}. "
            f"Give a share between 0 and 1, or a whole number of posts below {total:,}."
        )
    wanted = round(test_size * total if test_size < 1 else test_size)
    abusive = round(wanted * sum(data.labels) / total)
    held_out: set[int] = set()
    for label, size in ((1, abusive), (0, wanted - abusive)):
        members = [index for index, other in enumerate(data.labels) if other == label]
        if not 0 < size < len(members):
            raise InputError(
                f"{data.source}: --test-size {test_size:g} leaves one part with no "
                f"{'' if label else 'non-'}abusive post, out of {len(members):,}. Change it, or add posts."
            )
        held_out.update(random_stream(seed, "split", label).sample(members, size))
    train = [index for index in range(total) if index not in held_out]
    return (
        data.take(train, f"{data.source} (training part)"),
        data.take(sorted(held_out), f"{data.source} (test part)"),
    )


def sampled(data: Labelled, size: int, seed: int) -> Labelled:
    """At most `size` posts, in their class proportions and the input's order. Both classes stay."""
    if not isinstance(size, Real) or not 2 <= size < inf or size != int(size):
        raise InputError(f"--sample is {size!r}. Give a whole number of posts, 2 or more.")
    size, total = int(size), len(data.posts)
    if size >= total:
        return data
    abusive = min(max(1, round(size * sum(data.labels) / total)), size - 1)
    kept = []
    for label, count in ((1, abusive), (0, size - abusive)):
        members = [index for index, other in enumerate(data.labels) if other == label]
        kept += random_stream(seed, "sample", label).sample(members, count)
    return data.take(sorted(kept), f"{data.source} (a sample of its {total:,})")
