"""A training set and a test set, read and checked."""

from typing import Any

from aaa.errors import InputError, counted
from aaa.files.labelled import Labelled, Layout, check_abusive_labels, read_labelled
from aaa.files.split import split
from aaa.files.table import Column

FEW_POSTS = 30


def read_corpus(
    train: Any,
    test: Any,
    layout: Layout,
    *,
    train_labels: Any = None,
    test_labels: Any = None,
    test_size: float | None = None,
    seed: int = 0,
    group_column: Column | None = None,
) -> tuple[Labelled, Labelled, list[str]]:
    """Both sets, and notes on what was changed in reading them."""
    if (test is None) == (test_size is None):
        raise InputError("Give either --test, or --test-size to split the training file.")
    if test is None and test_labels is not None:
        raise InputError("--test-labels needs --test. With --test-size, give only --train-labels.")
    # Only the test posts need groups.
    in_train = group_column if test is None else None
    read = [read_labelled(train, layout, labels=train_labels, role="train", group_column=in_train)]
    if test is not None:
        read.append(read_labelled(test, layout, labels=test_labels, role="test", group_column=group_column))
    check_abusive_labels(layout, *read)
    for data in read:
        check_both_classes(data)
    notes = [f"{data.source}: {note}" for data in read for note in data.notes]
    first, second = read if test_size is None else split(read[0], test_size, seed)
    return first, second, notes


def check_both_classes(data: Labelled) -> None:
    abusive = sum(data.labels)
    if abusive in (0, len(data.labels)):
        raise InputError(
            f"{data.source}: has only {'abusive' if abusive else 'non-abusive'} posts "
            f"({len(data.labels):,}). AAA needs both classes: 1 for abusive and 0 for the rest. "
            "Add posts, or check the label options."
        )


def describe(train: Labelled, test: Labelled) -> tuple[list[str], list[str]]:
    """Notes and warnings about the pair."""
    notes, warnings = [], []
    for data in (train, test):
        notes.append(f"{data.source}: {counted(len(data.posts), 'post')}, {sum(data.labels):,} abusive")
    keys = list(map(post_key, test.posts))
    # Looking up each training post is quicker than keeping them all.
    seen = set(keys).intersection(map(post_key, train.posts))
    shared = sum(key in seen for key in keys)
    overlap = f"{shared:,} of the {len(test.posts):,} test posts also occur in the training set"
    if shared > len(test.posts) / 100:
        warnings.append(f"{overlap}. A model that has seen them will look better than it is.")
    else:
        notes.append(overlap)
    smaller = min(sum(test.labels), len(test.labels) - sum(test.labels))
    if smaller < FEW_POSTS:
        warnings.append(f"One class has only {counted(smaller, 'test post')}, so the intervals will be wide.")
    return notes, warnings


def post_key(post: str) -> str:
    """A key that is the same for posts that differ only in case or spacing."""
    return " ".join(post.lower().split())
