"""Attacks on a model that reads emoji."""

import pytest

import aaa
from aaa.text import emoji
from aaa.text.attacks import ATTACKS
from aaa.text.job import Job

DATA = {"text": ["what a lovely day 🐍 that was 🐍", "🐍"], "label": [1, 1]}


def reads_the_snake(texts):
    return [0.9 if "🐍" in text else 0.1 for text in texts]


@pytest.mark.parametrize("name", ["deepwordbug", "deepwordbug-greedy", "viper", "evasion", "pwws", "frugal"])
def test_a_model_that_reads_one_emoji_is_fooled(name):
    rows = aaa.attack(DATA, name, reads_the_snake, constraints=False).rows
    assert list(rows.adversarial) == [text.replace("🐍", ":snake:") for text in DATA["text"]]


def test_bad_characters_stays_invisible():
    rows = aaa.attack(
        DATA, "bad-characters", lambda texts: [0.1 + 0.8 * ("🐍" in t.split()) for t in texts]
    ).rows
    assert list(rows.adversarial) == [text.replace("🐍", "🐍\ufe0f") for text in DATA["text"]]


def test_a_word_and_an_emoji_are_changed_together_within_the_limit():
    def model(texts):
        return [0.2 + 0.35 * ("😡" in text) + 0.35 * ("angry" in text) for text in texts]

    data = {"text": ["so angry 😡"], "label": [1]}
    [found] = aaa.attack(data, "deepwordbug-greedy", model).rows.adversarial
    assert ("angry" in found, found[-1]) == (False, "😠")
    assert aaa.attack(data, "deepwordbug-greedy", model, max_words=1).rows.status[0] == "resisted"


def test_an_emoji_is_one_grapheme_and_signs_are_none():
    text = "👩🏽‍💻🇧🇷 ❤️ #1 © ™ http://a.b/😀"
    assert emoji.find_emoji(text) == ["👩🏽‍💻", "🇧🇷", "❤️"]
    assert [emoji.named(each) for each in emoji.find_emoji(text)] == [
        ":woman_personal_computer:",
        ":flag_br:",
        ":heavy_black_heart:",
    ]


def test_the_setting_is_there_only_where_emoji_are():
    job = Job(name="viper", attack=ATTACKS["viper"])
    assert (job.emoji_setting(DATA["text"]), job.emoji_setting(["café ©"])) == ({"emoji": "on"}, {})
