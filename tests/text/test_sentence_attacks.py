"""sea, scpn and gan, and the gate that they share."""

from pathlib import Path

import pytest

import aaa
from aaa.text.attacks.patterns import Tagged, fault
from aaa.text.document import Rule
from aaa.text.helpers import grammar, rewriting, tagging
from aaa.text.rule_file import read_rules


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        ("We left because it rained.", "Because it rained, we left."),
        ("When it rained, we left.", "We left, when it rained."),
        ("The film drags in the second half.", "In the second half, the film drags."),
        ("She wrote the script.", "The script was written by her."),
        ("Critics love these films.", "These films are loved by critics."),
        ("The cast saves the film.", "It is the cast that saves the film."),
        ("the film is a mess .", "a mess is what the film is ."),
        ("The plot is slow and the cast is tired.", "The cast is tired and the plot is slow."),
        ("The plot drags, but the cast shines.", "Although the plot drags, the cast shines."),
        ("Was it slow or very dull?", "Was it very dull or slow?"),
        ("Good. We left because it rained!", "Good. Because it rained, we left!"),
    ],
)
def test_scpn_moves_the_parts_of_the_parse(english, asked, text, rewritten):
    assert rewritten in asked(text, "scpn", constraints=False)


def test_scpn_parses_a_long_text_in_short_passages_and_rewrites_them_in_place(english, asked, monkeypatch):
    lengths, parse = [], tagging.parse
    monkeypatch.setattr(tagging, "parse", lambda texts: lengths.extend(map(len, texts)) or parse(texts))
    start = "Yes " * 150 + "yes. "
    texts = asked(start + "We left because it rained.", "scpn", constraints=False)
    assert (start + "Because it rained, we left." in texts, max(lengths) <= 300) == (True, True)


def test_scpn_strands_no_contraction_and_repeats_no_frame(english, asked):
    texts = asked("it 's a fine film .", "scpn", constraints=False)
    assert texts
    assert not [text for text in texts if text.endswith("'s .") or text.count("the fact") > 1]


@pytest.fixture
def proposing(monkeypatch):
    """The options for a paraphraser that gives these texts."""

    def proposing(*texts):
        monkeypatch.setattr(rewriting, "paraphrases", lambda *_: lambda items: [texts] * len(items))
        return {"helpers": {"paraphraser": "any"}}

    return proposing


@pytest.mark.parametrize(
    ("paraphrase", "counts"),
    [
        ("The 2 movies were really good.", True),
        ("The 2 films were really bad.", False),
        ("The 2 films weren't really good.", False),
        ("The 3 films were really good.", False),
        ("The 2 volcanoes were really good.", False),
        ("The 2 films were.", False),
    ],
)
def test_the_gate_lets_only_a_paraphrase_count(english, helper, proposing, paraphrase, counts):
    helper("similarity", "entailment")
    data = {"text": ["The 2 films were really good."], "label": [1]}
    results = aaa.attack(
        data, "scpn", lambda texts: [int(text != paraphrase) for text in texts], **proposing(paraphrase)
    )
    assert results.statuses["fooled"] == counts


def test_a_sentence_attack_goes_round_a_constraint(english, proposing, monkeypatch):
    monkeypatch.setattr(grammar, "_harper", lambda: lambda text: text.count("zz"))
    seen = []

    def model(texts):
        seen.extend(texts)
        return [int(text == "!") for text in texts]

    options = {"constraints": False, "require": "grammar_errors", **proposing("ohzz", "oh")}
    [row] = aaa.attack({"text": ["!"], "label": [1]}, "scpn", model, classes=(0, 1), **options).source
    assert (row["adversarial"], row["queries"], "ohzz" in seen) == ("oh", 1, False)


def test_back_translation_and_a_paraphraser_with_real_models(helper):
    models = {
        "translator": "google-t5/t5-small|translate English to German:",
        "back-translator": "google/flan-t5-small|Translate German to English:",
    }
    [house, dog] = helper("paraphrases", **models)(["The house is wonderful.", "My dog is very old."])
    assert any("house" in text and text != "The house is wonderful." for text in house)
    assert any("dog" in text for text in dog)
    [german] = helper("paraphrases", paraphraser=models["translator"])(["The house is wonderful."])
    assert (len(german) > 3, "Das Haus ist wunderbar." in german) == (True, True)


def test_the_latent_space_gives_the_text_back_nearby_and_other_texts_further_out(helper):
    decode, text = helper("latent"), "a deep and meaningful film ."
    near, far = (decode([(text, radius, seed) for seed in range(5)]) for radius in (0.1, 1.0))
    assert (set(near), len(set(far) - {text}) >= 2) == ({text}, True)
    assert (
        decode([(text, 1.0, 3), ("a longer text, which makes the batch pad the other one", 1.0, 0)])[0]
        == far[3]
    )


def test_gan_searches_outwards_and_stops_at_the_first_radius_that_fools(monkeypatch):
    radii = []

    def decode(items):
        radii.extend(radius for _, radius, _ in items)
        return ["far" if radius > 0.8 else "near" for _, radius, _ in items]

    monkeypatch.setattr(rewriting, "latent", lambda name: decode)
    data = {"text": ["home"], "label": [1]}
    results = aaa.attack(data, "gan", lambda texts: [int(text != "far") for text in texts], constraints=False)
    assert (results.rows.adversarial[0], radii == sorted(radii), sorted(set(radii))) == (
        "far",
        True,
        [0.6, 0.75, 0.9],
    )


@pytest.mark.parametrize(
    ("rule", "text", "results"),
    [
        (
            "film -> movie",
            "Film on film, at http://a.b/film",
            ["Movie on film, at http://a.b/film", "Film on movie, at http://a.b/film"],
        ),
        ("ADJ film -> ADJ movie", "They film a good film.", ["They film a good movie."]),
        ("what is -> what 's", "What is that?", ["What's that?"]),
        ("do n't -> do not", "I don't know.", ["I do not know."]),
        ("don't -> do not", "Don’t go, or do nt.", ["Do not go, or do nt."]),
        ("it's ADJ -> it is ADJ", "So it's good", ["So it is good"]),
        ("well-made -> well-built", "A well-made film, well - made", ["A well-built film, well - made"]),
        ("good, -> fine,", "good, all good", ["fine, all good"]),
        ("? -> ??", "why ?", ["why ??"]),
        ("is ADJ -> is very ADJ", "It is good.", ["It is very good."]),
        ("really ADJ -> ADJ", "It is really good.", ["It is good."]),
    ],
)
def test_a_rule_applies_to_any_text(english, rule, text, results):
    assert list(Tagged(text, *tagging.tag([text])).applied(Rule(*rule.split(" -> ")))) == results


SEA = """
def predict(texts):
    return [0.2 if "movie" in text or "narrative" in text and "long" in text else 0.8 for text in texts]
"""


def test_sea_mines_filters_and_selects_rules_for_unseen_text(english, helper, cli, rows_in):
    helper("similarity", "entailment")
    things = ["film", "story", "cast"]
    train = [
        f"{who} liked the {size} {thing}"
        for who in ("We", "They")
        for size in ("long", "short")
        for thing in things
    ]
    Path("model.py").write_text(SEA)
    Path("synonyms").write_text("film, movie\nstory, narrative\ncast, actors\nliked, enjoyed\nshort, movie\n")
    Path("train.txt").write_text("".join(f"{text}\t1\n" for text in train))
    Path("data.tsv").write_text("A fine film, all told\t1\nIt is a long story\t1\nThe cast is short\t1\n")
    flags = (
        "attack",
        "data.tsv",
        "--attack",
        "sea",
        "--model",
        "model.py:predict",
        "--substitutes",
        "synonyms:synonyms",
    )
    assert cli(*flags, "--train", "train.txt", "--out", "out").exit_code == 0
    assert read_rules(Path("out/rules.txt"), "sea") == [Rule("film", "movie"), Rule("story", "narrative")]
    expected = ["A fine movie, all told", "It is a long narrative", None]
    assert [row["adversarial"] for row in rows_in("out")] == expected
    assert cli(*flags, "--rules", "out/rules.txt", "--out", "again").exit_code == 0
    assert [row["adversarial"] for row in rows_in("again")] == expected


def test_learning_nothing_is_named_as_the_cause_of_a_low_rate(english):
    data = {"text": ["A film", "A story"], "label": [1, 1]}
    results = aaa.attack(data, "sea", lambda texts: [0.9] * len(texts), constraints=False)
    assert any("sea learnt no rule" in warning for warning in results.warnings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("film movie\n", "line 1: 'film movie' is not a rule"),
        ("a -> b\nfilm ->    # gone\n", "line 2"),
        ("a -> b -> c\n", "line 1"),
        ("a -> b\nADJ NOUN -> NOUN ADJ\n", "line 2: .* would write NOUN into the text"),
        ("# nothing\n", "holds 0 rules"),
        ("# aaa-rules, version 1, for uat\n1 -> a b c\n", "rules for uat, not sea"),
        ("# aaa-rules, version 2, for sea\na -> b\n", "newer aaa"),
    ],
)
def test_bad_rule_files(tmp_path, content, message):
    (tmp_path / "rules.txt").write_text(content)
    with pytest.raises(aaa.InputError, match=message):
        read_rules(tmp_path / "rules.txt", "sea", fault)


def test_a_rule_file_as_an_editor_saves_it(tmp_path):
    (tmp_path / "rules.txt").write_bytes("\ufeff# mine\r\n\r\n film\t→\xa0movie  # why \r\na->b".encode())
    assert read_rules(tmp_path / "rules.txt", "sea") == [Rule("film", "movie"), Rule("a", "b")]
