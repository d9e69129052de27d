"""Cue words, their filters, and the templates."""

import re

import pytest

import aaa
from aaa.abuse import tokens as counting
from aaa.abuse.cue_words import Cue, CueWords, kept, rank_words
from aaa.abuse.lexicon import Lexicon, built_in_entries, read_words
from aaa.abuse.quoting import TEMPLATES, TRAINING_TEMPLATES, read_templates
from aaa.abuse.word_filter import listing, make_filter


def tokens_of(post):
    tokens, *matrices = counting.tokens_of(*counting.count_matrix([post], str.split))
    return [
        sorted(t for t, n in zip(tokens, m.toarray()[0], strict=True) for _ in range(n)) for m in matrices
    ]


def cue(word, harmless_posts=10, harmless_rate=0.1, weight=1.0):
    return Cue(word, weight, 0.1, harmless_rate, harmless_posts)


@pytest.mark.parametrize(
    ("post", "everywhere", "outside_hashtags"),
    [
        ("Don't DON’T a", "dont dont", "dont dont"),
        ("#Sunny day", "day sunny", "day"),
        ("sooooo good!!!", "good sooo", "good sooo"),
        ("@some_one see http://a.b/c#d 42nd", "_number_ _url_ _user_ nd see", "_number_ _url_ _user_ nd see"),
        ("tea &amp;amp; cake&#128514;&#10;now", "cake now tea", "cake now tea"),
        ("cafe\u0301 café", "café café", "café café"),
        ("नमस्ते दुनिया", "दुनिया नमस्ते", "दुनिया नमस्ते"),
    ],
)
def test_cleaning(post, everywhere, outside_hashtags):
    assert tokens_of(post) == [everywhere.split(), outside_hashtags.split()]


def test_hashtags_count_only_for_the_harmless_list():
    ranked = rank_words(["daft #grr 12 @a", "nice #yay"] * 5, [1, 0] * 5)
    assert [kept(ranked.abusive), kept(ranked.harmless)] == [["daft"], ["nice", "yay"]]


@pytest.mark.parametrize(
    "word",
    [
        "dimwit",
        "dimwits",
        "dimwitz",
        "diiiimwit",
        "dimwitted",
        "d1mw1t",
        "dímwit",
        "superblockheads",
        "ninnies",
        "phoney",
    ],
)
def test_the_lexicon_matches_inflected_and_respelt_forms(word):
    assert Lexicon(["dimwit", "*blockhead*", "ninny", "foney"]).match(word)


def test_the_built_in_lexicon_spares_ordinary_words():
    words = "as class hello shoot cook bob twitter business title analysis grape hope his this"
    assert [word for word in words.split() if Lexicon(built_in_entries()).match(word)] == []


def test_the_evidence_rule_and_the_refill():
    doubtful = [
        cue("idiots"),
        cue("rare", harmless_posts=2),
        cue("lopsided", harmless_rate=0.024),
        cue("amp"),
    ]
    ranked = [*doubtful, cue("borderline", 3, 0.025), *(cue(f"word{'x' * n}y") for n in range(200))]
    chosen = make_filter("strict", None, None).apply(CueWords(ranked, ranked))
    assert kept(chosen.abusive) == [each.word for each in ranked[4:104]]
    assert kept(chosen.harmless)[:4] == ["idiots", "rare", "lopsided", "borderline"]
    text = "".join(listing(chosen))
    for line in (
        r"1\.000  idiots +in the lexicon, as idiot",
        "rare +in 2 of the",
        r"lopsided +4\.2 times",
        "amp +a placeholder",
    ):
        assert re.search(line, text)
    assert kept(make_filter("lexicon", None, None).apply(CueWords(ranked, [])).abusive)[:2] == [
        "rare",
        "lopsided",
    ]


def test_the_published_rule_uses_only_the_given_lexicon_and_does_not_refill(tmp_path):
    path = tmp_path / "lexicon.tsv"
    path.write_text("id\tpos\tcategory\tstereotype\tlemma\tlevel\nEN1\tv\tx\tno\tgrumble\tinclusive\n")
    ranked = [
        cue("grumbling"),
        cue("idiot", 0, 0),
        cue("lemma"),
        *(cue(f"word{'x' * n}y") for n in range(200)),
    ]
    words = kept(make_filter("published", path, None).apply(CueWords(ranked, [])).abusive)
    assert (words[:2], len(words)) == (["idiot", "lemma"], 99)


def test_the_users_lists_reach_the_files(corpus, challenges, tmp_path):
    first, second = kept(challenges.cue_words.abusive)[:2]
    harmless = kept(challenges.cue_words.harmless)[0]
    (tmp_path / "exclude").write_text(f"\ufeff#{first.upper()}, {harmless}\r\n\r\n", newline="")
    (tmp_path / "lexicon").write_text(f"# mine\n{second}\n")
    (tmp_path / "templates").write_text('Never say "<tweet>" again.\n\n')
    made = aaa.generate(
        *corpus,
        exclude_words=tmp_path / "exclude",
        lexicon=tmp_path / "lexicon",
        templates=tmp_path / "templates",
    )
    added = " ".join([*made.sets["corr_n_to_n"].added, *made.sets["corr_a_to_a"].added]).split()
    assert not {f"#{first}", f"#{second}", f"#{harmless}"}.intersection(added)
    assert all(re.fullmatch('Never say "[^"]+" again.', text) for text in made.sets["quoting_a_to_n"].texts)
    assert made.signature.split("|")[-2:] != challenges.signature.split("|")[-2:]


def test_published_mode_says_when_scores_are_not_comparable(corpus):
    assert any("comparable" in text for text in aaa.generate(*corpus, word_filter="published").warnings)


@pytest.mark.parametrize(("text", "message"), [("\n\n", "holds no words"), ("one\ntwo\t3\n", "line 2")])
def test_bad_word_lists(tmp_path, text, message):
    (tmp_path / "words").write_text(text)
    with pytest.raises(aaa.InputError, match=message):
        read_words(tmp_path / "words")


def test_a_misspelt_slot_never_loses_a_post(tmp_path):
    path = tmp_path / "templates"
    path.write_text('"No, ""<tweet>"" is wrong"\nStop <twet>\n')
    with pytest.raises(aaa.InputError, match="line 2"):
        read_templates(path)
    templates, warnings = read_templates(path, skip_slotless=True)
    assert templates == ["No, <tweet> is wrong"]
    assert "skipped" in warnings[0]


def test_our_templates():
    (tested, warnings), (training, more) = read_templates(TEMPLATES), read_templates(TRAINING_TEMPLATES)
    assert len(set(tested)) == len(tested) >= 150
    assert not warnings + more
    assert not set(tested).intersection(training)
    lexicon = Lexicon(built_in_entries())
    for template in tested + training:
        assert template[0].isalpha()
        assert template.isascii()
        assert (template.count("<tweet>"), template.count('"')) == (1, 0)
        assert not any(map(lexicon.match, re.findall("[a-z]+", template.lower()))), template
