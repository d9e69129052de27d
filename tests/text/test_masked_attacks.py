"""bert-attack and bae, with a real masked language model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import aaa
from aaa.text.helpers import masked
from aaa.text.spans import PASSAGE, near_changes, passages, sentences


@pytest.fixture
def ask(helper, small, asked):
    helper("masked-lm")
    return lambda text, name, **options: asked(text, name, helpers=small, **options)


def test_bert_attack_shows_the_model_the_word_and_bae_hides_it(ask):
    text = "the movie was good ."
    shown, hidden = (ask(text, name, constraints=False) for name in ("bert-attack", "bae"))
    assert "the film was good ." in set(shown) - set(hidden)
    assert "the weather was good ." in set(hidden) - set(shown)


def test_bae_inserts_as_well_as_replaces(ask):
    texts = ask("the movie was good .", "bae", constraints=False)
    assert {"the food was good .", "the movie was really good ."} <= set(texts)


@pytest.mark.parametrize("name", ["bert-attack", "bae"])
def test_words_that_change_the_meaning_are_never_asked(english, helper, ask, name):
    helper("similarity", "entailment")
    loose, strict = (
        {word for text in ask("the food tastes wonderful .", name, constraints=each) for word in text.split()}
        for each in (False, True)
    )
    others = {"terrible", "awful", "horrible", "bitter", "sour", "strange", "different"}
    assert (bool(loose & others), strict & others) == (True, set())
    assert strict & {"fantastic", "amazing", "great", "marvelous", "excellent"}


def test_the_mask_lands_on_the_word_after_split_words_and_a_mask_in_the_text(helper):
    text = "unflinchingly , [MASK] said : the cat chased the mouse ."
    start = text.index("chased")
    [[words]] = helper("masked-lm")([(text, ((start, start + 6),), True)])
    assert {"ate", "killed", "caught"} & set(words[:10])


def test_a_word_of_several_pieces_is_respelt_within_bounds(helper):
    split, endless = "unhappily", "zxqv" * 6
    text = f"they lived {split} with {endless}"
    [[words, none]] = helper("masked-lm")([(text, ((11, 20), (26, 50)), False)])
    assert (split in words, len(words) <= masked.PROPOSALS, none) == (True, True, [])


def test_rows_share_the_helper_model_s_batches(helper, small, monkeypatch, reviews):
    helper("masked-lm")
    sizes, proposer = [], masked.proposer

    def counting(*arguments):
        return lambda items: sizes.append(len(items)) or proposer(*arguments)(items)

    monkeypatch.setattr(masked, "proposer", counting)
    data = {"text": reviews["text"][:10], "label": [1] * 10}
    aaa.attack(
        data, "bert-attack", lambda texts: [0.9] * len(texts), constraints=False, helpers=small, budget=20
    )
    assert sizes == [10]


def test_a_model_of_the_wrong_kind_is_refused(helper, asked):
    helper("masked-lm", "similarity")
    with pytest.raises(aaa.InputError, match="has no weights for"):
        asked(
            "a film",
            "bae",
            constraints=False,
            helpers={"masked-lm": "sentence-transformers/all-MiniLM-L6-v2"},
        )


@given(
    st.lists(
        st.sampled_from(["word", "End.", " ", "  ", "好。", "，", "x" * 400, "好" * 120]), max_size=120
    ).map("".join)
)
def test_passages_are_short_and_lose_only_white_space(text):
    for cut in (passages, sentences):
        found = [text[start:end] for start, end in cut(text)]
        assert "".join(found).replace(" ", "") == text.replace(" ", "")
        assert all(len(passage) <= PASSAGE for passage in found)


def test_a_change_at_the_end_of_a_long_text_reaches_the_helper():
    first, second = near_changes("word " * 2000 + "good", "word " * 2000 + "bad")
    assert (first[-9:], second[-8:], len(first) < 2 * PASSAGE) == ("word good", "word bad", True)
