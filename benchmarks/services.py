"""aaa answer against a slow loopback endpoint: how near the ideal rate it gets, and its rate limit."""

import json
import os
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.measure import Bench, run, target
from benchmarks.pipeline import davidson

LATENCY, CONCURRENCY, RATE_LIMIT = 0.1, 16, 3000
Spans = list[tuple[float, float]]


@contextmanager
def slow_server(latency: float, reply: Callable[[str, bytes], Any]) -> Iterator[tuple[str, Spans]]:
    """Yields its address, and when each request began and ended. `reply` takes the path and the body."""
    spans: Spans = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            start = time.perf_counter()
            body = json.dumps(reply(self.path, self.rfile.read(int(self.headers["Content-Length"])))).encode()
            time.sleep(latency)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            spans.append((start, time.perf_counter()))
            self.wfile.write(head.encode() + body)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    os.environ["no_proxy"] = "127.0.0.1"
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


def services(bench: Bench) -> None:
    run((*davidson(bench), "--out", "all"), bench.folder)
    run((*davidson(bench), "--out", "few", "--attack", "none", "--sample", 500), bench.folder)

    def reply(_: str, body: bytes) -> list[float]:
        return [len(text) % 10 / 10 for text in json.loads(body)["inputs"]]

    with slow_server(LATENCY, reply) as (url, spans):

        def answer(folder: str, *flags: object) -> float:
            spans.clear()
            options = "--model", url, "--concurrency", CONCURRENCY, "--out", "answers", "--force"
            return run(("-m", "aaa", "answer", folder, *options, *flags), bench.folder).seconds

        for folder, size in (("all", 32), ("few", 1)):
            seconds = answer(folder, "--batch-size", size)
            ideal = len(spans) * LATENCY / CONCURRENCY
            print(f"{len(spans):,} requests of {size}: {ideal / seconds:.1%} with start-up and writing")
            share = ideal / (max(end for _, end in spans) - min(spans)[0])
            target(
                f"batches of {size}: share of the ideal rate, check-up included", 100 * share, "%", least=85
            )
        answer("few", "--batch-size", 1, "--rate-limit", RATE_LIMIT)
        starts = sorted(start for start, _ in spans)
        busiest = max(bisect_left(starts, start + 10) - at for at, start in enumerate(starts))
        target("requests a minute in the busiest ten seconds", 6 * busiest, most=RATE_LIMIT)
