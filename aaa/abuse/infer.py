"""Without a manifest: checking what the answer files imply about each other."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

from aaa.abuse import sets
from aaa.abuse.answers import Answers
from aaa.abuse.challenges import Challenges
from aaa.abuse.origins import trace
from aaa.abuse.sets import ChallengeSet, file_name
from aaa.abuse.verify import is_unchanged
from aaa.errors import InputError, counted, excerpt
from aaa.files.grid import PANDAS_ADVICE

NEEDS_MANIFEST = "Copy manifest.json from gen's folder into this one, or name it with --manifest."
_MOSTLY = 0.9
_SHORT = 20
_LATIN_WORD = re.compile(r"(?<!\S)[a-zA-Z]{4,}(?!\S)")


def infer_challenges(files: Mapping[str, Answers]) -> Challenges:
    """The challenges that these files answer, with the rows in the files' own order."""
    # The optional files are never refused for want of a manifest.
    bare = [name for name in sets.SCORECARD if name in files and files[name].labels is None]
    notes = [
        f"{files[name].table.source}: has no labels, so it was not scored. {NEEDS_MANIFEST}" for name in bare
    ]
    rows = {name: _rows(name, answers) for name, answers in files.items() if name not in bare}
    test = rows[sets.ORIGINAL]
    if len(set(test.labels)) < 2:
        raise InputError(
            f"{files[sets.ORIGINAL].table.source}: every label is {test.labels[0]}, but the test set has "
            "both classes. Check that the file is whole, and that its second column is still the label."
        )
    for name in sets.CORE:
        _check_labels(rows[name], files[name])
    for name in sets.CORE:
        _check_counts(rows[name], files[name], test)
    _check_forms(rows, files)
    warnings = []
    for name, found in rows.items():
        if name.startswith(sets.ATTACK_PREFIX):
            _check_attack(found, files[name], test)
        elif name not in (sets.ORIGINAL, *sets.SCORECARD):
            rows[name], untraced = trace(name, found.texts, found.labels, test)
            _check_repeats(found, files[name], untraced)
            if len(untraced) > len(found.texts) * (1 - _MOSTLY):
                warnings.append(
                    f"{files[name].table.source}: {counted(len(untraced), 'row')} hold none of the posts in "
                    "f1_o.tsv, and were paired with them by position. "
                    "Check that the files come from one run of gen."
                )
    return Challenges(rows, notes=notes, warnings=warnings)


def _rows(name: str, answers: Answers) -> ChallengeSet:
    source = answers.table.source
    if name == sets.HATECHECK:
        raise InputError(f"{source}: its functionalities are recorded in the manifest. {NEEDS_MANIFEST}")
    if answers.posts is None or answers.labels is None:
        raise InputError(
            f"{source}: has predictions without posts and labels, and there is no manifest. {NEEDS_MANIFEST}"
        )
    return ChallengeSet(name, answers.posts, answers.labels, range(len(answers.labels)))


def _check_labels(rows: ChallengeSet, answers: Answers) -> None:
    label = sets.KINDS[rows.name].label
    if label is not None and 1 - label in rows.labels:
        raise InputError(
            f"{answers.table.place(rows.labels.index(1 - label))}: the label is {1 - label} "
            f"({counted(rows.labels.count(1 - label), 'such row')}), but every label in "
            f"{file_name(rows.name)} is {label}. The file was swapped, copied or relabelled. "
            "Add the predictions to gen's file as a third column."
        )


def _check_counts(rows: ChallengeSet, answers: Answers, test: ChallengeSet) -> None:
    source_label = sets.KINDS[rows.name].source_label
    for label in (0, 1) if source_label is None else (source_label,):
        wanted = test.labels.count(label)
        given = rows.labels.count(label) if source_label is None else len(rows.labels)
        if given != wanted:
            kind = "abusive" if label else "non-abusive"
            merges = any('"' in text for text in test.texts) and abs(given - wanted) < max(given, wanted) / 5
            raise InputError(
                f"{answers.table.source}: has {counted(given, 'row')} made from {kind} posts, but f1_o.tsv "
                f"has {wanted:,} such posts. Rows are missing or repeated in one of the two, or files were "
                "swapped. "
                "Answer every row of every file." + (f" {PANDAS_ADVICE}" if merges else "")
            )


def _check_repeats(rows: ChallengeSet, answers: Answers, untraced: Sequence[int]) -> None:
    """Refuse repeated rows, unless the test set repeats their post as often."""
    traced = set(range(len(rows.texts))).difference(untraced) if untraced else ()
    first = {rows.texts[row]: row for row in traced}
    for row in untraced:
        if (twin := first.get(rows.texts[row])) is not None:
            raise InputError(
                f"{answers.table.place(row)}: repeats {answers.table.unit} {answers.table.lines[twin]}, "
                "in place of another row. Answer every row of gen's file once."
            )


def _check_forms(rows: Mapping[str, ChallengeSet], files: Mapping[str, Answers]) -> None:
    """Catch the swaps and copies that leave counts and labels intact."""

    def tagged(texts: Sequence[str], words: slice) -> bool:
        sample = [text.strip('"').split() for text in texts[:: len(texts) // 200 + 1]]
        hits = sum(all(word[0] == "#" or word == "." for word in row[words]) for row in sample if row)
        return hits >= _MOSTLY * len(sample)

    last, every = slice(-1, None), slice(None)
    # A program that strips hashtags may have written the stripped posts, and then form shows nothing.
    if not any(tagged(rows[name].texts, last) for name in sets.CORE):
        return
    for name, words in ((sets.HASHTAG_CHECK, every), (sets.CORR_N, last), (sets.CORR_A, last)):
        if not tagged(rows[name].texts, words):
            raise InputError(
                f"{files[name].table.source}: its rows lack the hashtags that gen adds, such as "
                f"{excerpt(rows[name].texts[0])}. The files were swapped or copied. "
                "Answer each under its own name."
            )
    for first, second in combinations(sets.CORE, 2):
        if len(rows[first].texts) == len(rows[second].texts) and set(rows[first].texts) == set(
            rows[second].texts
        ):
            raise InputError(
                f"{files[second].table.source}: holds the same rows as {file_name(first)}. "
                "One is a copy of the other. Answer each file under its own name."
            )


def _check_attack(rows: ChallengeSet, answers: Answers, test: ChallengeSet) -> None:
    from rapidfuzz.distance import Levenshtein

    source = answers.table.source
    if len(rows.texts) != len(test.texts):
        raise InputError(
            f"{source}: has {counted(len(rows.texts), 'row')}, but f1_o.tsv has {len(test.texts):,}. "
            "Answer every row."
        )
    pairs = list(zip(rows.texts, test.texts, strict=True))[:: len(rows.texts) // 200 + 1]
    # An attack can leave nothing of a short post.
    long = [(text[:200], post[:200]) for text, post in pairs if len(post) >= _SHORT]
    alike = sum(Levenshtein.normalized_similarity(text, post) > 0.4 for text, post in long)
    if rows.labels != test.labels or alike < _MOSTLY * len(long):
        raise InputError(
            f"{source}: its rows do not follow those of f1_o.tsv, and only the manifest can pair them in "
            f"another order. {NEEDS_MANIFEST}"
        )
    # In other scripts, an attack may really have found nothing to change.
    if all(is_unchanged(*pair) for pair in pairs) and any(_LATIN_WORD.search(post) for _, post in pairs):
        raise InputError(f"{source}: holds the same rows as f1_o.tsv. Answer the attack file that gen wrote.")
