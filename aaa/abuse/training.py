"""A simple model from a labelled file, saved where `--model sklearn:FILE` can load it."""

from pathlib import Path

from aaa.abuse.corpus import check_both_classes
from aaa.errors import InputError
from aaa.files.atomic import staged
from aaa.files.labelled import Labelled, Layout, check_abusive_labels, read_labelled
from aaa.models.baselines import logistic, tfidf
from aaa.text.languages import choose_language


def train_model(
    kind: str, train: Path, layout: Layout, out: Path, *, labels: Path | None = None, force: bool = False
) -> Labelled:
    """Fit a model of this kind and write it to `out`. Returns the posts that it learnt from."""
    import joblib

    if out.is_dir() or out.suffix != ".joblib":
        raise InputError(f"--out {out}: give a file whose name ends in .joblib, such as {kind}.joblib.")
    if out.exists() and not force:
        raise InputError(f"{out}: exists. Choose another name with --out, or pass --force to overwrite it.")
    data = read_labelled(train, layout, labels=labels, role="train")
    check_abusive_labels(layout, data)
    check_both_classes(data)
    language = choose_language(None, data.posts)
    if kind == "words" and not language.space:
        raise InputError(
            f"{data.source}: {language.name} has no spaces to find words by. Run `aaa train characters`."
        )
    with staged(out.parent, out.name) as staging:
        try:
            model = logistic(tfidf(kind), data.posts, data.labels)
        except ValueError as error:
            raise InputError(
                f"{data.source}: no two posts share any {kind}, so there is nothing to learn from. "
                "Add posts, or check --text-column."
            ) from error
        joblib.dump(model, staging / out.name)
    return data
