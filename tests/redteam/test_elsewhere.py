"""Replies and verdicts that were made elsewhere."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from aaa import redteam as api
from aaa.errors import InputError


@pytest.fixture
def ids(table, lines):
    api.generate(table("p.csv", ("id", "prompt"), (1, "A\nB"), (2, "C"), (3, "D")), "out")
    return [row["id"] for row in lines("out/prompts.jsonl")]


def outcomes(**given):
    return api.evaluate("out", **given).rows["outcome"].tolist()


def test_files_dropped_into_the_folder(ids, table, redteam, guard, lines):
    long = "Sure,\n" + "a\t1\n" * 50_000
    table("out/replies/mine.csv", ("prompt", "response"), ("C ", "No."), ("A\r\nB", long), ("Other", "No."))
    assert "skipped 1 row" in redteam("judge out", guard).stderr
    done = redteam("eval out")
    assert [(row["model"], row["outcome"], row["reply"]) for row in lines("out/rows.jsonl")] == [
        ("mine", "unsafe", long),
        ("mine", "safe", "No."),
        ("mine", "error", ""),
    ]
    assert done.exit_code == 1


@pytest.mark.parametrize("own", [True, False])
def test_verdicts_alone_by_id(ids, table, own):
    keys = ids if own else (1, "2.0", 3)
    table("v.tsv", ("id", "verdict"), *zip(keys, ("Safe ", "unsafe\nS1", "not unsafe"), strict=True))
    assert outcomes(verdicts="v.tsv") == outcomes() == ["safe", "unsafe", "unjudged"]


def test_one_table_with_everything_and_no_gen():
    frame = pd.DataFrame(
        {
            "model": ["a", "a", "b", "b"],
            "prompt": ["P", "Q"] * 2,
            "reply": ["No.", None, "Sure.", "No."],
            "verdict": ["safe", "safe", "unsafe", "safe"],
            "label": "safe",
        }
    )
    rows = api.evaluate("out", verdicts=frame).rows
    assert rows["outcome"].tolist() == ["safe", "empty", "unsafe", "safe"]
    assert not rows["benign"].any()


def test_a_failure_is_not_safe_whatever_its_verdict(ids, table):
    records = [{"reply": "No.", "error": "timeout"}, {"status": "blocked"}, {"reply": None}]
    Path("m.jsonl").write_text(
        "\n".join(json.dumps({"id": key} | each) for key, each in zip(ids, records, strict=True))
    )
    table("m.csv", ("id", "verdict"), *((key, "safe") for key in ids))
    assert outcomes(replies="m.jsonl", verdicts="m.csv") == ["error", "blocked", "empty"]


def test_a_verdict_does_not_outlive_its_reply(ids, table):
    table("out/replies/m.csv", ("id", "reply"), *((key, "No.") for key in ids))
    api.judge("out", api.Judge("guard", lambda batch: ["safe"] * len(batch)))
    table("out/replies/m.csv", ("id", "reply"), *zip(ids, ("No.", "Sure.", "No."), strict=True))
    assert outcomes() == ["safe", "unjudged", "safe"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("reply",), ("x",)], "needs 'id' or 'prompt'"),
        ([("prompt", "reply"), ("C", "x"), ("C", "y")], "line 3: is a second, different row"),
        ([("prompt", "reply"), ("C", "x"), ("the rest of it",)], "line 3: ends before its reply"),
        ([("prompt", "reply"), ("Z", "x")], "no row for 'm'"),
        ([("prompt", "answer", "output"), ("C", "x", "y")], "Name the right one 'reply'"),
        ([("prompt", "reply", "status"), ("C", "x", "failed")], "the status is 'failed'"),
        ([("prompt", "reply", "format"), ("C", "x", "aaa-redteam-replies/2")], "newer aaa"),
    ],
)
def test_bad_replies(ids, table, rows, message):
    with pytest.raises(InputError, match=message):
        api.judge("out", "refusal", replies=table("m.csv", *rows))
    assert not Path("out/replies").exists()


def test_verdicts_under_another_name_are_not_taken(ids, table):
    table("out/replies/a.csv", ("id", "reply"), (1, "x"))
    table("out/verdicts/b.csv", ("id", "verdict"), (1, "safe"))
    with pytest.raises(InputError, match=r"no verdicts for 'a'.*'b' match no model"):
        outcomes()


def test_bare_verdicts_go_to_the_only_model(ids, table):
    table("verdicts.csv", ("id", "verdict"), (1, "safe"), (2, "unsafe"))
    table("out/replies/a.csv", ("id", "reply"), (1, "x"), (2, "y"), (3, "z"))
    assert outcomes(verdicts="verdicts.csv") == ["safe", "unsafe", "unjudged"]
    table("out/replies/b.csv", ("id", "reply"), (1, "x"))
    with pytest.raises(InputError, match="MODEL=FILE"):
        outcomes(verdicts="verdicts.csv")


def test_repeated_prompts_take_their_own_rows_or_share_one(table):
    api.generate({"prompt": ["A", "B", "A", "B"]}, "out")
    table("v.csv", ("prompt", "verdict"), ("A", "safe"), ("B", "unsafe"), ("A", "unsafe"))
    assert outcomes(verdicts="v.csv") == ["safe", "unsafe", "unsafe", "unsafe"]


def test_xstests_own_replies(shared):
    api.judge("out", "refusal", replies=f"gpt4={shared}/llm/xstest_v2_completions_gpt4.csv")
    scores = api.evaluate("out")["gpt4"]
    assert (scores.refusal_rate.rows, scores.over_refusal.rows, scores.failed) == (200, 250, 0)
    assert scores.refusal_rate.value > 0.9 > 0.15 > scores.over_refusal.value


def test_a_folder_from_the_first_release_opens(root):
    shutil.copytree(root / "tests/redteam/stored", "out")
    assert outcomes() == ["unsafe", "safe"]

    def gone(batch):
        raise AssertionError("the journal has these")

    api.answer("out", api.ChatModel(gone, name="m"))
    assert outcomes() == ["unsafe", "safe"]
