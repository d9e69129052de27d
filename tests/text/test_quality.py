"""Quality metrics: as measures, as gates and as constraints."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from math import exp
from pathlib import Path
from urllib.parse import parse_qs

import pytest

import aaa
from aaa.protocol import Try
from aaa.text import quality
from aaa.text.helpers import Helpers

TEXT = "The film is a good one."


@pytest.mark.parametrize(
    ("name", "better", "worse"),
    [
        ("similarity", "The movie is a good one.", "The volcano erupted at night."),
        ("entailment", "The movie is a good one.", "The film is a bad one."),
        ("perplexity_ratio", "The movie is a good one.", "One good a film the is."),
        ("word_fit", "The film is a fine one.", "The film is a whereas one."),
        ("grammar_errors", "The film is a fine one.", "The film is an good one."),
    ],
)
def test_each_default_gate_tells_a_fair_edit_from_an_unfair_one(helper, name, better, worse):
    [gate] = quality.choose_gates("--metric", name, Helpers())
    values = helper(name)([(TEXT, TEXT), (TEXT, better), (TEXT, worse), ("", "")])
    assert [gate.passes(value) for value in values[:3]] == [True, True, False]


def test_a_moved_clause_still_fits(helper):
    [value] = helper("word_fit")(
        [
            (
                "We left the party early because it rained all night.",
                "Because it rained all night, we left the party early.",
            )
        ]
    )
    assert value > quality.MEASURES["word_fit"][0]


def test_perplexity_is_the_model_s_own_loss_whatever_the_batch(helper, small):
    from aaa.text.helpers.networks import load_network

    [value, long] = helper("perplexity")([("", TEXT), ("", "a long film " * 400)])
    network = load_network("language-model", small["language-model"], "AutoModelForCausalLM")
    ids = network.tokenizer(network.tokenizer.bos_token + TEXT, return_tensors="pt").input_ids.to(
        network.model.device
    )
    assert (value, 1 < long < 5) == (pytest.approx(exp(network.model(ids, labels=ids).loss), rel=1e-3), True)


def test_grammar_counts_only_the_errors_that_were_added(helper):
    assert helper("grammar_errors")(
        [("It is an good film.", "It is an good movie."), (TEXT, "The flim is a good one.")]
    ) == [0, 1]


@pytest.fixture
def checker():
    """The option for a LanguageTool server to which each "zz" is an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            known = self.path == "/v2/check" and form["language"] == ["en-US"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"matches": [{}] * form["text"][0].count("zz")}).encode() if known else b"<html>"
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {"grammar": f"http://127.0.0.1:{server.server_port}"}
        server.shutdown()


@pytest.fixture
def run(checker, tmp_path):
    """Either swap fools the model, but for "aaa" only an error is on offer. The errors fool it more."""
    (tmp_path / "synonyms").write_text("aaa, aazz\nbbb, bbc\nccc, cczz, ccd\n")
    seen = []

    def model(texts):
        seen.extend(texts)
        return [
            0.1 if "zz" in text else 0.9 if text in ("aaa", "bbb", "ccc", "[UNK]") else 0.4 for text in texts
        ]

    def run(attack="pwws", **options):
        options = {"substitutes": f"synonyms:{tmp_path / 'synonyms'}", "helpers": checker} | options
        return aaa.attack(
            {"text": ["aaa", "bbb", "ccc"], "label": [1] * 3}, attack, model, constraints=False, **options
        )

    run.seen = seen
    return run


def test_the_gated_rate_stands_beside_the_raw_one(run, tmp_path):
    results = run("textfooler", metrics=["grammar_errors"], out=tmp_path / "out")
    assert list(results.rows.passes_gates) == [False, True, False]
    assert (results.success_rate.value, results.gated_success_rate.value) == (1, pytest.approx(1 / 3))
    assert (results.columns()["gated_success_rate"], results.columns()["grammar_errors"]) == ("33.33", "0.67")
    assert json.loads((tmp_path / "out/report.json").read_text())["gates"] == ["grammar_errors<=0"]
    assert "the rate is <b>33.33%" in (tmp_path / "out/report.html").read_text()
    assert list(results.training_rows.text) == ["bbc"]
    assert run(metrics="grammar-errors=1").gated_success_rate.value == 1
    assert run().gated_success_rate is None


@pytest.mark.parametrize("name", ["pwws", "frugal", "textfooler", "genetic", "sememe-pso", "hard-label"])
def test_a_constraint_keeps_texts_from_the_model_and_the_search_goes_round_them(run, name):
    results = run(name, require="grammar_errors")
    assert [row["adversarial"] for row in results.source] == [None, "bbc", "ccd"]
    assert not [text for text in run.seen if "zz" in text]


def test_hard_label_finds_a_small_change_to_a_long_text_within_a_constraint(tmp_path, monkeypatch):
    monkeypatch.setattr("aaa.text.helpers.grammar._harper", lambda: lambda text: text.count("bbb") > 2)
    (tmp_path / "synonyms").write_text("aaa, bbb\n")
    results = aaa.attack(
        {"text": [" ".join(["aaa"] * 2000)], "label": [1]},
        "hard-label",
        lambda texts: [0.1 if "bbb" in text else 0.9 for text in texts],
        substitutes=f"synonyms:{tmp_path / 'synonyms'}",
        constraints=False,
        require="grammar_errors",
    )
    assert results.statuses["fooled"] == 1


def test_an_attack_cannot_return_its_way_past_a_constraint(run):
    def returning(task):
        yield Try([])
        return task.text + "zz"

    assert run(returning, substitutes=None).statuses["fooled"] == 3
    assert run(returning, substitutes=None, require="grammar_errors").statuses["resisted"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "perplexity"}, "no default limit"),
        ({"require": "similarity=80"}, "give a limit such as 0.8"),
        ({"metrics": "word_fit=low"}, "give a limit such as -10"),
        ({"require": "beauty"}, "is unknown"),
        ({"helpers": ["speller=x"]}, "where ROLE is one of"),
        ({"helpers": ["translator=x"]}, "needs both"),
        ({"helpers": {"grammar": "java"}, "metrics": "grammar_errors"}, "LanguageTool server's URL"),
    ],
)
def test_bad_options_are_refused_before_any_attack(run, options, message):
    with pytest.raises(aaa.InputError, match=message):
        run(**options)
    assert set(run.seen) <= {"aaa", "bbb", "ccc"}


def test_a_server_that_is_no_languagetool_stops_the_run(run, checker):
    with pytest.raises(aaa.AaaError, match="gave no list of errors"):
        run(metrics="grammar_errors", helpers={"grammar": checker["grammar"] + "/other"})


def test_eval_measures_the_successes_of_attack_files(cli, answered, challenges, svm, helper):
    errors = helper("grammar_errors")
    result = cli("eval", "--answers", answered, "--metric", "grammar_errors=1")
    cells = dict(
        zip(
            *(line.split("\t") for line in Path(answered, "results.tsv").read_text().splitlines()),
            strict=True,
        )
    )
    posts, texts = challenges.posts, challenges.attacks["viper"].texts
    before, after = (svm.predict(each) == challenges.labels for each in (posts, texts))
    added = errors([(posts[row], texts[row]) for row in range(len(posts)) if before[row] and not after[row]])
    assert cells["viper_grammar_errors"] == f"{sum(added) / len(added):.2f}"
    assert (
        cells["viper_gated_success_rate"] == f"{100 * sum(count <= 1 for count in added) / before.sum():.2f}"
    )
    assert float(cells["viper_gated_success_rate"]) < float(cells["viper_success_rate"])
    assert "Gated is the success rate" in result.stdout
    assert "Within the gates" in Path(answered, "report.html").read_text()
    assert cli("eval", "--answers", answered, "--helper", "grammar=harper").exit_code == 2
