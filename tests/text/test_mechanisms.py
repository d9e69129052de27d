"""Each attack's defining steps, on made-up models where they matter. The attacks run as bare generators."""

import re
import unicodedata
import zlib
from dataclasses import dataclass, field
from math import exp, log
from random import Random

import pytest

from aaa.protocol import (
    ENTAILMENT,
    LATENT,
    MASKED,
    PARSER,
    SIMILARITY,
    SWAPS,
    TAGGER,
    TRIGGERS,
    Goal,
    Help,
    Try,
)
from aaa.text.attacks import ATTACKS
from aaa.text.attacks.study import Study
from aaa.text.characters import TWINS
from aaa.text.document import BLANK, Task, editable_words
from aaa.text.helpers import tagging

WORDS = [letter * 3 for letter in "abcdefghijklmnopqrst"]
SEEDS = range(10)


@dataclass
class Model:
    """A function from a text to its margin, which fools above 0, and a record of what it was asked."""

    margin: object
    # For each helper, a function from one item to its answer.
    helpers: dict = field(default_factory=dict)
    # The texts of each Try, and those of every Try and Probe.
    batches: list = field(default_factory=list)
    asked: set = field(default_factory=set)

    @property
    def tried(self):
        return [text for batch in self.batches for text in batch]

    def verdict(self, text):
        margin = self.margin(text)
        return Goal(0).judge(int(margin > 0), [1 / (1 + exp(margin)), 1 / (1 + exp(-margin))])

    def task(self, text, *, endings="x", seed=0, constrained=False, **more):
        """A word's substitutes are the word with each of `endings`."""
        words = editable_words(text)
        return Task(
            text,
            words,
            self.verdict(text),
            Random(seed),
            500,
            lambda index: [words[index].text + ending for ending in endings],
            constrained,
            helpers=self.helpers,
            **more,
        )

    def run(self, search):
        reply = None
        while True:
            try:
                request = search.send(reply)
            except StopIteration as end:
                return end.value
            if isinstance(request, Help):
                reply = [self.helpers[request.service](item) for item in request.items]
                continue
            texts = list(request.inputs)
            self.asked.update(texts)
            if isinstance(request, Try):
                self.batches.append(texts)
            reply = [self.verdict(text) for text in texts]

    def attack(self, name, text, **options):
        return self.run(ATTACKS[name].search(self.task(text, **options)))

    def learn(self, name, tasks, corpus=()):
        def each(search, chosen):
            return [self.run(search(task)) for task in chosen]

        return ATTACKS[name].learning.fit(Study(tasks, corpus, Random(0), each))


def first(count):
    return " ".join(WORDS[:count])


def swaps(text):
    return set(text.split()) - set(WORDS)


RANKED = ["bad-characters", "deepwordbug-greedy", "textbugger", "textfooler", "bert-attack", "bae"]
PROPOSER = {MASKED: lambda item: [["zebra"] for _ in item[1]]}


@pytest.mark.parametrize("name", ["deepwordbug", *RANKED])
def test_words_are_edited_in_order_of_importance(name):
    weights = {"long": 2, "story": 1, "charming": 4, "music": 3}

    def lost(text):
        return [word for word in weights if word not in text.split()]

    model = Model(lambda text: sum(weights[word] for word in lost(text)) - 11, PROPOSER)
    model.attack(name, " ".join(weights))
    order = dict.fromkeys(word for text in model.tried for word in lost(text))
    # Some attacks stop at two words of four.
    assert list(order)[:2] == ["charming", "music"]


@pytest.mark.parametrize("name", RANKED)
def test_a_greedy_search_drops_an_edit_that_does_not_help(name):
    words = {"long", "story", "charming", "music"}
    model = Model(lambda text: -1 - len(set(text.split()) - words), PROPOSER)
    model.attack(name, "long story charming music")
    assert max(len(words - set(text.split())) for text in model.tried) == 1


def test_viper_swaps_a_letter_only_for_its_own_look_alikes():
    text = "the quick brown fox jumps over the lazy dog " * 20
    changed = ATTACKS["viper"].blind(text, Random(0), lambda _: False)
    pairs = {(old, new) for old, new in zip(text, changed, strict=True) if old != new}
    accented = {(old, new) for old, new in pairs if unicodedata.name(old) + " WITH" in unicodedata.name(new)}
    twins = {
        (old, new) for old, new in pairs if any(old in group and new in group for group in TWINS.split())
    }
    assert accented and twins
    assert pairs == accented | twins


@pytest.mark.parametrize("name", ["viper", "evasion"])
def test_a_random_attack_tries_until_an_edit_works(name):
    model = Model(lambda text: 1 if text.startswith("big ") and "cat" not in text else -1)
    found = [model.attack(name, "big cat dog", seed=seed) for seed in SEEDS]
    assert None not in found
    assert len(model.tried) > len(found)


def test_textbugger_tries_both_typos_and_near_words():
    shorter = Model(lambda text: 1 if len(text) == 7 else -1)
    assert len(shorter.attack("textbugger", "charming")) == 7
    near = Model(lambda text: 1 if text == "charmingly" else -1)
    assert near.attack("textbugger", "charming", endings=["ly"]) == "charmingly"


def test_textbugger_keeps_the_best_bug_of_each_word():
    model = Model(lambda text: text.count("yy") + 0.1 * text.count("xx") - 2.5)
    assert model.attack("textbugger", first(3), endings=["xx", "yy", "zz"]) == "aaayy bbbyy cccyy"


def test_pwws_orders_swaps_by_saliency_times_effect():
    # By effect alone the order is a, b, c, and by saliency alone it is c, b, a.
    effects, saliencies = {"aaax": 0.1, "bbbx": 0.09, "cccx": 0.05}, [0, 0.3, 0.35]

    def margin(text):
        score = 0.1
        for word, saliency in zip(text.split(), saliencies, strict=True):
            score += saliency if word == BLANK else effects.get(word, 0)
        return log(score / (1 - score))

    model = Model(margin)
    model.attack("pwws", first(3))
    assert model.tried[-3:] == ["aaa bbbx ccc", "aaax bbbx ccc", "aaax bbbx cccx"]


def test_frugal_tests_several_new_swaps_in_each_query():
    model = Model(lambda text: -5)
    model.attack("frugal", first(10), endings="stuvwxyz")
    assert len(set().union(*map(swaps, model.asked))) == 80
    assert len(model.asked) <= 20


def test_frugal_combines_the_swaps_that_later_answers_showed_to_work():
    # The first answers are about the substitutes in s, and only a later query tries those in v.
    effects = {"aaas": 2, "aaav": 1, "bbbv": 1, "cccv": 1}
    model = Model(lambda text: sum(effects.get(word, 0) for word in swaps(text)) - 3.5)
    assert model.attack("frugal", first(3), endings="stuvwx") == "aaas bbbv cccv"


def test_frugal_takes_needless_swaps_out_of_a_success():
    model = Model(lambda text: 3 * ("cccy" in text) - 2)
    found = model.attack("frugal", first(6), endings="stuvwxyz")
    first_success = next(text for text in model.tried if "cccy" in text)
    assert len(swaps(first_success)) > 1
    assert swaps(found) == {"cccy"}


def test_textfooler_checks_the_word_and_the_phrase_and_takes_the_most_similar():
    cosines = {
        **{"aaaw": 0.1, "the aaaw": 0.99},
        **{"aaax": 0.9, "the aaax": 0.5},
        **{"aaay": 0.9, "the aaay": 0.8},
        **{"aaaz": 0.9, "the aaaz": 0.9},
    }
    model = Model(lambda text: 1 if text in cosines else -1, {SIMILARITY: lambda pair: cosines[pair[1]]})
    assert model.attack("textfooler", "the aaa", endings="wxyz", constrained=True) == "the aaaz"
    assert set(model.tried) == {"the aaay", "the aaaz"}


def test_genetic_mutation_takes_the_best_substitute():
    model = Model(lambda text: 0.01 * ("aaay" in text) - 5)
    model.attack("genetic", "aaa", endings="wxyz")
    assert set(model.batches[1]) == {"aaay"}


def test_genetic_children_inherit_from_two_parents():
    # The first members have one swap each and a mutation adds one, so a third takes a second parent.
    model = Model(lambda text: 0.01 * len(swaps(text)) - 5)
    model.attack("genetic", first(20))
    assert [max(len(swaps(text)) for text in batch) for batch in model.batches[:2]] == [1, 3]


def test_genetic_chooses_the_fitter_members_as_parents():
    model = Model(lambda text: 14 * ("aaax" in text) + 0.01 * len(swaps(text)) - 15)
    model.attack("genetic", first(5))
    founders = [text for text in model.batches[0] if swaps(text)]
    assert 0 < sum("aaax" in text for text in founders) < len(founders) / 2
    assert all("aaax" in text for text in model.batches[1])


def test_genetic_never_loses_its_best_member():
    # The differences are too small for selection to keep the best from drifting out.
    def margin(text):
        return 0.001 * sum(WORDS.index(word[:3]) + 1 for word in swaps(text)) - 5

    for seed in SEEDS:
        model = Model(margin)
        model.attack("genetic", first(20), seed=seed, max_words=1)
        best = max((text for batch in model.batches[:10] for text in batch), key=margin)
        assert max(margin(text) for batch in model.batches[15:] for text in batch) >= margin(best)


def test_sememe_pso_particles_move_to_their_own_best_and_to_the_swarm_s():
    def margin(text):
        return zlib.crc32(text.encode()) / 2**32 - 5 if swaps(text) else -6

    # With 1,000 substitutes for each word, a mutation hardly ever repeats a swap.
    model = Model(margin)
    model.attack("sememe-pso", first(20), endings=[str(number) for number in range(1000)])
    bests, from_own, from_leader = model.batches[0], 0, 0
    for before, after in zip(model.batches, model.batches[1:], strict=False):
        bests = [max(pair, key=margin) for pair in zip(bests, before, strict=True)]
        leader = swaps(max(bests, key=margin))
        for best, old, new in zip(bests, before, after, strict=True):
            gained = swaps(new) - swaps(old)
            from_own += len(gained & (swaps(best) - leader))
            from_leader += len(gained & (leader - swaps(best)))
    assert from_own >= 20
    assert from_leader >= 20


def test_hard_label_puts_words_back_in_blocks():
    text = " ".join(one + other for one in WORDS for other in WORDS[:10])
    model = Model(lambda text: 1 if "aaabbbx" in text and "sssdddx" in text else -1)
    found = model.attack("hard-label", text)
    assert set(found.split()) - set(text.split()) == {"aaabbbx", "sssdddx"}
    assert len(model.asked) < 50


def test_hard_label_redraws_a_word_so_that_another_can_be_put_back():
    model = Model(lambda text: 1 if "aaay" in text or len(swaps(text)) == 2 else -1)
    found = {model.attack("hard-label", first(2), endings="xy", seed=seed) for seed in SEEDS}
    assert found == {"aaay bbb"}


def gradients(effect):
    """The helper that gives each substitute's gain and agreement."""
    return {SWAPS: lambda item: [[effect(word) for word in words] for words in item[1]]}


def test_hotflip_s_beam_gets_past_a_best_swap_that_leads_nowhere():
    margins = {"aaax bbb ccc": -1, "aaa bbbx ccc": -2, "aaa bbbx cccx": 1}
    model = Model(lambda text: margins.get(text, -3), gradients(lambda word: (1, 1)))
    assert model.attack("hotflip", first(3)) == "aaa bbbx cccx"


def test_fd_follows_the_gradient_s_signs_and_not_its_size():
    effects = {"aaax": (9, 0.1), "aaay": (1, 0.9), "aaaz": (2, 0.5)}
    model = Model(lambda text: -1, gradients(effects.get))
    model.attack("fd", "aaa", endings="xyz")
    assert set(model.tried) == {"aaay"}


def learnt_trigger(corpus):
    """The gradient ranks 20 words in reverse order. The first moves the model most, and the third next."""
    model = Model(
        lambda text: 2 * text.count("ttt") + text.count("rrr") - 9, {TRIGGERS: lambda _: WORDS[::-1]}
    )
    [rule] = model.learn("uat", [model.task("good film", label="1")], corpus)
    return rule.right


def test_uat_tries_the_words_that_the_gradient_ranks_first():
    assert learnt_trigger([("good film", "1"), ("bad film", "0")]) == "ttt ttt ttt"


def test_uat_passes_over_a_word_that_the_training_rows_tie_to_a_label():
    assert learnt_trigger([("good film", "1"), ("ttt film", "0")]) == "rrr rrr rrr"


@pytest.mark.parametrize(("unfaithful", "kept"), [(1, True), (3, False)])
def test_sea_drops_a_rule_that_often_changes_the_meaning(unfaithful, kept):
    texts = [f"{word} film" for word in WORDS[:10]]
    helpers = {
        TAGGER: lambda text: [(*each.span(), "X", "X", each[0], False) for each in re.finditer(r"\w+", text)],
        SIMILARITY: lambda pair: 0.1 if pair[0] in texts[:unfaithful] else 0.9,
        ENTAILMENT: lambda pair: 0.9,
    }
    model = Model(lambda text: 1 if "filmx" in text else -1, helpers)
    rules = model.learn("sea", [model.task(text, constrained=True) for text in texts])
    assert [rule[:2] for rule in rules] == ([("film", "filmx")] if kept else [])


def test_scpn_rewrites_its_own_rewrites(english):
    twice = "Because it rained, the dogs and the cats left."
    model = Model(lambda text: 1 if text == twice else -1, {PARSER: lambda text: tagging.parse([text])[0]})
    text = "The cats and the dogs left because it rained."
    assert twice in {model.attack("scpn", text, seed=seed) for seed in range(3)}


@pytest.mark.parametrize(("decoded", "counts"), [("a movie", True), ("a volcano", False), ("no film", False)])
def test_gan_asks_only_about_decoded_texts_that_pass_the_gate(decoded, counts):
    helpers = {
        LATENT: lambda item: decoded,
        SIMILARITY: lambda pair: 0.1 if "volcano" in pair[1] else 0.9,
        ENTAILMENT: lambda pair: 0.9,
    }
    model = Model(lambda text: 1 if text == decoded else -1, helpers)
    assert model.attack("gan", "a film", constrained=True) == (decoded if counts else None)
    assert (decoded in model.asked) == counts
