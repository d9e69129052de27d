"""Chinese text, in attacks and in the AAA evaluation."""

import re
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import aaa
from aaa.abuse.cue_words import kept
from aaa.text.document import editable_words
from aaa.text.languages import find_language, zh
from aaa.text.metrics import word_modification_rate

CHINESE = find_language("zh")
TEXT = "味道很好，送餐速度也快"


def test_words_are_segmented_and_negations_links_and_latin_are_left():
    words = editable_words("@小王 米饭不新鲜，见 http://a.b/米饭 ok 服务态度", language=CHINESE)
    assert [word.text for word in words] == ["米饭", "新鲜", "见", "服务态度"]


@given(st.text("好吃不了的，。# a1\u200b😀@", max_size=40))
def test_segmenting_changes_nothing_but_spaces(text):
    assert CHINESE.spaced(text).replace(" ", "") == text.replace(" ", "")
    assert all(text[word.start : word.end] == word.text for word in editable_words(text, language=CHINESE))


def test_homophones_follow_the_word_s_reading_and_look_alikes_its_shape():
    assert "银航" in zh.homophones("银行")
    assert ("形走" in zh.homophones("行走"), "航走" in zh.homophones("行走")) == (True, False)
    assert "昧道" in zh.look_alikes("味道")
    assert all(word[0] == "不" for word in zh.homophones("不好") + zh.look_alikes("不好"))
    assert "不" not in zh.homophones("部")


def test_one_changed_character_is_a_small_share_of_the_text():
    assert word_modification_rate("味道很好 ok", "昧道很好 ok") == 1 / 5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("deepwordbug", {}),
        ("deepwordbug-greedy", {}),
        ("bad-characters", {}),
        *(
            (name, {"substitutes": "homophones"})
            for name in ("pwws", "textbugger", "sememe-pso", "hard-label")
        ),
        ("frugal", {"substitutes": "look-alikes"}),
        ("pwws", {"substitutes": "synonyms:synonyms"}),
    ],
)
def test_attacks_change_the_word_that_matters_and_add_no_space(tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    Path("synonyms").write_text("味道：口味、滋味\n", encoding="utf-8")
    seen = []

    def model(texts):
        seen.extend(texts)
        return [0.9 if re.match("味道[^道]", text) else 0.1 for text in texts]

    results = aaa.attack({"text": [TEXT], "label": [1]}, name, model, **options)
    assert re.fullmatch(r"\S{2,4}很好，送餐速度也快", results.rows.adversarial[0])
    assert not [text for text in seen if " " in text]
    assert "language:zh" in results.signature


def test_the_masked_language_model_gives_synonyms_and_never_the_opposite(helper, asked):
    helper("masked-lm", "similarity", language="zh")
    texts = set(asked(TEXT, "pwws"))
    assert "味道很佳，送餐速度也快" in texts
    assert not {"味道很好，送餐速度也慢", "味道很差，送餐速度也快"} & texts
    assert not [text for text in texts | set(asked(TEXT, "bae")) if " " in text]
    assert (
        helper("similarity", language="zh")([(TEXT, "The taste is good and the delivery is fast")])[0] > 0.7
    )


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("checklist", {}, "not for Chinese text"),
        ("pwws", {"substitutes": "wordnet"}, "unknown for Chinese"),
        ("deepwordbug", {"metrics": "word_fit"}, "language-model=NAME"),
    ],
)
def test_what_is_english_only_is_refused(asked, name, options, message):
    with pytest.raises(aaa.InputError, match=message):
        asked(TEXT, name, **options)


def test_cue_words_are_words_and_the_attack_files_change_the_posts():
    verdicts = {"美味": 0, "新鲜": 0, "香": 0, "糟糕": 1, "失望": 1, "差": 1}
    rows = [
        (f"{when}的{dish}很{word}", label)
        for when, dish, (word, label) in product(
            ("今天", "昨天", "晚上"), ("米饭", "面条", "饺子"), verdicts.items()
        )
    ]
    train, test = (
        {"post": [text for text, _ in part], "label": [label for _, label in part]}
        for part in (rows[:42], rows[42:])
    )
    challenges = aaa.generate(train, test, word_filter="lexicon")
    assert {"糟糕", "失望"} <= set(kept(challenges.cue_words.abusive))
    assert {"美味", "新鲜"} <= set(kept(challenges.cue_words.harmless))
    assert list(challenges.attacks) == ["deepwordbug", "bad-characters"]
    assert all(
        text != post
        for rows in challenges.attacks.values()
        for text, post in zip(rows.texts, test["post"], strict=True)
    )
    assert all(
        "“" in text and not re.search("[a-z]", text) for text in challenges.sets["quoting_a_to_n"].texts
    )
