"""Simple models to set beside your own."""

import hashlib
from collections.abc import Sequence
from typing import Any

# The arguments of each kind's TfidfVectorizer.
FEATURES: dict[str, dict[str, Any]] = {
    "words": {"ngram_range": (1, 2)},
    "characters": {"analyzer": "char_wb", "ngram_range": (2, 4)},
}


def tfidf(kind: str, **options: Any) -> Any:
    """TF-IDF of words and their pairs, or of runs of two to four characters, that occur in two posts."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(**FEATURES[kind], min_df=2, sublinear_tf=True, **options)


def logistic(features: Any, posts: Sequence[str], labels: Sequence[int]) -> Any:
    """A logistic regression on these features, in which the classes weigh the same, fitted."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    learner = LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(features, learner).fit(posts, labels)


def word_svm(posts: Sequence[str], labels: Sequence[int]) -> Any:
    """A linear SVM on TF-IDF word unigrams and bigrams, fitted."""
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(tfidf("words"), LinearSVC(random_state=0)).fit(posts, labels)


def coin(posts: Sequence[str]) -> list[int]:
    """A fair coin that always falls the same way for the same post, so that results can be repeated."""
    return [hashlib.sha256(post.encode()).digest()[0] % 2 for post in posts]
