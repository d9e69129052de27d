import socket
import time
import traceback
from contextlib import suppress
from email.utils import formatdate

import pytest

from aaa.errors import AaaError, InputError
from aaa.models import pacing
from aaa.models.options import ModelOptions
from aaa.models.specs import open_model

SECRET = "zq7-Secret/Xv93"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(pacing.Pace, "hold", lambda _, seconds: pauses.append(seconds))
    monkeypatch.setattr(pacing, "FIRST_BACKOFF", 0.001)
    monkeypatch.setenv("MODEL_HEADER", f"Authorization: Bearer {SECRET}")
    return pauses


def ask(url, texts=("a",), **options):
    with open_model(url, options=ModelOptions(**options)) as scorer:
        return scorer(texts).labels


def in_turn(*replies):
    queue = list(replies)
    return lambda request, texts: request.reply(*queue.pop(0))


def test_texts_go_in_batches_with_the_header(serve, write, monkeypatch):
    monkeypatch.setenv("NETRC", str(write("machine 127.0.0.1 login other password other", "netrc")))
    seen = []

    def answer(request, texts):
        seen.append((request.headers["Authorization"], texts))
        request.reply(200, {"predictions": [len(text) % 2 for text in texts]})

    assert ask(serve(answer), ["a", "\n🙂", "c"], batch_size=2, header_env="MODEL_HEADER") == ["1", "0", "1"]
    assert seen == [(f"Bearer {SECRET}", ["a", "\n🙂"]), (f"Bearer {SECRET}", ["c"])]


def test_passing_failures_are_tried_again_after_the_pause_that_the_server_asks(serve, pauses):
    later = formatdate(time.time() + 100, usegmt=True)
    busy = [(429, b"", {"Retry-After": value}) for value in ("7", later, "soon")]
    assert ask(serve(in_turn(*busy, (503,), (200, [1])))) == ["1"]
    assert pauses == [7, pytest.approx(100, abs=10)]


def test_tries_are_bounded(serve):
    with pytest.raises(AaaError, match=r"HTTP 500 \('oops'\) at the last of 5 tries"):
        ask(serve(in_turn(*[(500, b"oops")] * 5)))
    with pytest.raises(AaaError, match="at the last of 2 tries"):
        ask(serve(in_turn((500,), (500,), (200, [1]))), retries=1)


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        ((429, b"", {"Retry-After": "3600"}), r"no room to wait 3,600 s"),
        ((401,), "HTTP 401. Give it a valid header"),
        ((413,), "--batch-size"),
        ((404,), "HTTP 404. Check the URL"),
        ((307, b"", {"Location": "/elsewhere"}), "never follows"),
        ((200, b"<html>"), "no list"),
        ((200, {"error": "busy"}), "no list.*busy"),
        ((200, [1, 1]), "2 answers for 1 text"),
        ((200, b"[NaN]"), "finite"),
    ],
)
def test_other_failures_end_at_once(serve, pauses, reply, says):
    with pytest.raises(AaaError, match=says):
        ask(serve(in_turn(reply)))
    assert not pauses


def test_a_server_that_trickles_meets_the_timeout(serve):
    def trickle(request, texts):
        request.reply(200, b"", {"Content-Length": 40})
        with suppress(OSError):
            for byte in b"[1]".rjust(40):
                request.wfile.write(bytes([byte]))
                time.sleep(0.05)

    with pytest.raises(AaaError, match=r"no answer in 0\.3 s"):
        ask(serve(trickle), timeout=0.3)


@pytest.mark.parametrize(
    "reply",
    [(401, f"bad key {SECRET}"), (403, f"bad key ...{SECRET[-4:]}"), (200, [SECRET]), (200, {"x": SECRET})],
)
def test_a_header_that_is_sent_back_is_never_shown(serve, reply):
    with pytest.raises(AaaError) as caught:
        ask(serve(in_turn(reply)), header_env="MODEL_HEADER")
    assert SECRET[-4:] not in "".join(traceback.format_exception(caught.value))


def test_a_url_s_password_and_query_are_never_shown(serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(
            AaaError, match=rf"^http://{place}: cannot be reached \(Connection refused\)"
        ) as caught:
            ask(f"http://me:{SECRET[:3]}@{place}?key={SECRET}")
    assert SECRET[:3] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("value", [SECRET, f"Key: {SECRET}\r\nOther: x", f"Key: {SECRET}é", None])
def test_a_bad_header_is_refused_unseen(serve, monkeypatch, value):
    if value:
        monkeypatch.setenv("MODEL_HEADER", value)
    with pytest.raises(InputError, match="--header-env") as caught:
        ask(serve(in_turn()), header_env="MODEL_HEADER" if value else SECRET)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("url", ["http://", "http:predict", "http://127.0.0.1:port/", "http://[::1"])
def test_a_malformed_url_is_bad_input(url):
    with pytest.raises(InputError, match="no valid host"):
        ask(url)
