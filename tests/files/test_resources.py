import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from aaa.files import resources

CONTENT = b"some data\n" * 1000


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AAA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", len(CONTENT))
            self.end_headers()
            self.wfile.write(server.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.status, server.body = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AAA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        pinned = replace(resources.RESOURCES["davidson"], sha256=hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(resources.RESOURCES, "davidson", pinned)
        yield server
        server.shutdown()


def test_it_downloads_once_and_shows_the_licence(cli, server):
    assert "aaa resources get davidson" in cli("resources", "path", "davidson").stderr
    for _ in range(2):
        done = cli("resources", "get", "davidson")
    assert "Licence: MIT" in done.stderr
    assert Path(done.stdout.strip()).read_bytes() == CONTENT
    assert cli("resources", "path", "davidson").stdout == done.stdout
    assert server.paths == [
        "/t-davidson/hate-speech-and-offensive-language/cb50f7e9eb855a99abc51423bf40df0e26d6fe30/data/labeled_data.csv"
    ]
    assert [
        line.split()[1]
        for line in cli("resources").stdout.splitlines()
        if line.startswith(("david", "hatecheck "))
    ] == ["yes", "no"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(404, CONTENT, "status 404"), (200, CONTENT[:99], "Cannot download"), (200, CONTENT.upper(), "SHA-256")],
    ids=["missing", "cut short", "changed"],
)
def test_a_bad_download_leaves_nothing(cli, server, cache, status, body, message):
    server.status, server.body = status, body
    done = cli("resources", "get", "davidson")
    assert (done.exit_code, message in done.stderr, list(cache.iterdir())) == (1, True, [])


def test_a_damaged_copy_is_noticed_and_replaced(cli, server):
    resources.fetch("davidson").write_bytes(b"damaged")
    assert "is damaged" in cli("corpus", "davidson").stderr
    assert resources.fetch("davidson").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("davidson", "abuse/davidson_labeled_data.csv"),
        ("hatecheck", "abuse/hatecheck_test_suite_cases.csv"),
        ("counter-fitted", "text/counterfitted_neighbors.json"),
    ],
)
def test_the_pinned_sums_are_the_published_files(cli, shared, name, file):
    assert cli("resources", "get", name, "--from", shared / file).exit_code == 0
    assert resources.locate(name).read_bytes() == (shared / file).read_bytes()
