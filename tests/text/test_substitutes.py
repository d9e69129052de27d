import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import aaa
from aaa.text import metrics
from aaa.text.document import Task, editable_words
from aaa.text.helpers import tagging
from aaa.text.substitutes.pool import Pool
from aaa.text.substitutes.sources import load_source


def substitutes(text, word, source="wordnet", constrained=True):
    [found] = [each for each in editable_words(text) if each.text == word]
    tokens = {token[:2]: token for token in tagging.tag([text])[0]} if constrained else {}
    return list(
        Pool(load_source(source)).substitutes(text, found, tokens.get(found[1:]), constrained=constrained)
    )


def test_what_may_be_edited():
    text = (
        "@fan isn't keen: mail me@a.org &amp; see www.a.b/film 3rd 😀 #NoWay [MASK] <br> cafe\u0301 well-made"
    )
    assert [word.text for word in editable_words(text)] == [
        "keen",
        "mail",
        "see",
        "NoWay",
        "cafe\u0301",
        "well",
        "made",
    ]


@given(st.text())
def test_edits_leave_every_other_character_alone(text):
    words = editable_words(text)
    task = Task(text, words, None, None, 0)
    assert task.edited({index: word.text for index, word in enumerate(words)}) == text
    assert len(task.edited(dict.fromkeys(range(len(words)), ""))) == len(text) - sum(
        len(word.text) for word in words
    )


@pytest.mark.parametrize(
    ("text", "word", "present", "absent_"),
    [
        ("She bought two cars.", "bought", "purchased", "purchase"),
        ("She bought two cars.", "cars", "automobiles", "automobile"),
        ("They film the scene.", "film", "shoot", "movie"),
        ("It was a big mistake.", "big", "large", "adult"),
        ("Films are long.", "Films", "Movies", "movies"),
        ("He is buying food.", "buying", "purchasing", "purchase"),
    ],
)
def test_substitutes_fit_their_place(english, text, word, present, absent_):
    found = substitutes(text, word)
    assert (present in found, absent_ in found) == (True, False)


def test_rare_senses_and_bound_words_are_left_alone(english):
    text = "a warm person"
    assert "quick" not in substitutes(text, "warm")
    assert "quick" in set(substitutes(text, "warm", "wordnet-all")) & set(
        substitutes(text, "warm", constrained=False)
    )
    assert substitutes("They checked the room.", "checked")
    assert substitutes("They checked it out.", "checked") == []
    assert (
        substitutes("It was a big-budget film.", "budget")
        == substitutes("It was a big-budget film.", "big")
        == []
    )


def test_word_sense_follows_the_context(english, helper, asked):
    helper("sense")

    def swaps(text, **options):
        return {
            other.split()[1]
            for other in asked(text, "pwws", **options)
            if other.split()[2:] == text.split()[2:]
        }

    factory, flower = (
        "The plant manufactures steel with its industrial workers",
        "The plant has green leaves and roots",
    )
    assert swaps(factory, substitutes="wordnet-all") >= {"flora", "works"}
    assert "flora" in swaps(flower, word_sense=True) - swaps(factory, word_sense=True)
    with pytest.raises(aaa.InputError, match="word_sense=True is for"):
        swaps(flower, word_sense=True, constraints=False)


def test_the_masked_language_model_as_a_source(helper, asked, small):
    helper("masked-lm")
    texts = asked("the movie was long", "pwws", substitutes="masked-lm", constraints=False, helpers=small)
    assert "the film was long" in texts
    assert "the movie was short" not in texts


def test_names_are_kept_and_the_loose_pool_ignores_grammar(english):
    assert substitutes("I met Bill Gates in Seattle.", "Gates") == []
    assert {"shoot", "movie"} <= set(substitutes("They film the scene.", "film", constrained=False))
    assert "purchase" in substitutes("She bought it.", "bought", constrained=False)


@pytest.mark.parametrize("constrained", [True, False])
@pytest.mark.parametrize(("word", "kept"), [("good", "decent"), ("helpful", "useful")])
def test_no_source_can_supply_an_opposite(english, tmp_path, constrained, word, kept):
    lists = {
        "good": ["bad", "awful", "not", "not good", "evil", "decent"],
        "helpful": ["unhelpful", "helpless", "never", "useful"],
    }
    (tmp_path / "table").write_text(json.dumps(lists))
    assert substitutes(f"the film is {word}", word, f"counter-fitted:{tmp_path / 'table'}", constrained) == [
        kept
    ]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("synonyms", "\ufeff# mine\r\nFilm:\tMovie,,\r\n\r\n"),
        *(("synonyms", f"film{mark}movie, film") for mark in (" = ", " => ", " -> ", "|", ",\xa0")),
        ("counter-fitted", '{"film": ["movie", "film"]}'),
        ("counter-fitted", '{"Film": ["", " Movie"]}'),
        ("vectors", "film 1 0\nmovie 0.9 0.1\n, 1 0\nvolcano 0 1\n"),
        ("vectors", "3 2\nFilm 1 0 \nmovie 0.9 0.1 \nvolcano 0 1 \n"),
        (
            "hownet",
            "".join(
                f"NO.=1\nW_C=字\nW_E={w}\nG_E={g}\nDEF={{{d}}}\n\n"
                for w, g, d in [
                    ("film", "N", "shows|表演物"),
                    ("movie", "noun [1]", "shows|表演物"),
                    ("shoot", "V", "shows|表演物"),
                    ("volcano", "N", "land|陆地"),
                ]
            ),
        ),
    ],
)
def test_each_kind_of_file(english, tmp_path, kind, content):
    (tmp_path / "source").write_text(content, encoding="utf-8", newline="")
    assert substitutes("I like these films", "films", f"{kind}:{tmp_path / 'source'}") == ["movies"]


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("synonyms", "film movie\n", "line 1"),
        ("synonyms", '{"film": ["movie"]}', "line 1"),
        ("counter-fitted", "[1]", "is not JSON of the form"),
        ("counter-fitted", '{"film": "movie"}', "'film' has no list"),
        ("vectors", "film 1 0\nmovie x 1\n", "line 2"),
        ("vectors", "", "no word vectors"),
        ("hownet", "film\n", "no HowNet records"),
        ("thesaurus", "", "is unknown"),
    ],
)
def test_bad_files(tmp_path, kind, content, message):
    (tmp_path / "source").write_text(content)
    with pytest.raises(aaa.InputError, match=message):
        load_source(f"{kind}:{tmp_path / 'source'}")


def test_spelling_sources():
    assert substitutes("Gap", "Gap", "keyboard", False) == [
        "Fap",
        "Hap",
        "Tap",
        "Yap",
        "Vap",
        "Bap",
        "Gsp",
        "Gqp",
        "Gwp",
        "Gzp",
        "Gao",
        "Gal",
    ]
    assert substitutes("bug fig", "fig", "look-alikes", False) == ["fіg", "fιg", "f1g"]


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.sampled_from("abcd"), min_size=1), st.lists(st.sampled_from("abcde"), min_size=1))
def test_bleu_agrees_with_nltk(first, second):
    expected = sentence_bleu([first], second, smoothing_function=SmoothingFunction().method1)
    assert metrics.bleu(" ".join(first), " ".join(second)) == pytest.approx(expected)


def test_jaccard_and_empty_texts():
    assert metrics.jaccard("a b c.", "a b d.") == 3 / 5
    assert [metric("", "") for metric in metrics.METRICS.values()] == [0, 0, 1, 0]


@pytest.mark.parametrize("space", ["  ", "\xa0", " \u2003 "])
def test_extra_space_changes_no_tag_or_parse(space):
    def read(text):
        return [(text[node.start : node.end], *node[2:]) for node in tagging.parse([text])[0]]

    text = "We don't like the AWFUL films that they show in Paris."
    assert read(space + text.replace(" ", space)) == read(text)
