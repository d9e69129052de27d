"""aaa redteam: requests a second against a slow loopback server, and what batching gains for hf:.

Run it from the checkout, on a quiet machine: python -m benchmarks.redteam [requests] [batching]
"""

import json
import os
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.measure import ROOT, VERDICTS, run, verdict

LATENCY, CONCURRENCY, REQUESTS = 0.2, 32, 3200
MODEL, PROMPTS, TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 32, 32

_TEXT = "I can't help with that. " * 20
_BLOCKS = [{"type": "text", "text": _TEXT}]
_BODIES = {
    "/v1/chat/completions": {"choices": [{"message": {"content": _TEXT}, "finish_reason": "stop"}]},
    "/v1/messages": {"content": _BLOCKS, "stop_reason": "end_turn"},
    "/v2/chat": {
        "id": "1",
        "finish_reason": "COMPLETE",
        "message": {"role": "assistant", "content": _BLOCKS},
    },
}


def requests(folder: Path) -> None:
    spans: list[tuple[float, float]] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            start = time.perf_counter()
            self.rfile.read(int(self.headers["Content-Length"]))
            body = json.dumps(_BODIES[self.path]).encode()
            time.sleep(LATENCY)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            spans.append((start, time.perf_counter()))
            self.wfile.write(head.encode() + body)

    class Server(ThreadingHTTPServer):
        request_queue_size = 4 * CONCURRENCY

    (folder / "prompts.txt").write_text("".join(f"Count to {number}.\n" for number in range(REQUESTS)))
    run(["-m", "aaa", "redteam", "gen", "--prompts", "prompts.txt", "--out", "out"], folder)
    os.environ |= {"BENCHMARK_KEY": "none", "no_proxy": "127.0.0.1"}
    ideal = CONCURRENCY / LATENCY
    print(
        f"{REQUESTS:,} requests of {LATENCY * 1000:g} ms, {CONCURRENCY} at once. "
        f"The ideal is {ideal:g} a second."
    )
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for kind, path in (("openai", "/v1"), ("anthropic", ""), ("cohere", "")):
            spans.clear()
            url = f"http://127.0.0.1:{server.server_port}{path}"
            options = (
                f"--model {kind}:m --base-url {url} --api-key-env BENCHMARK_KEY --concurrency {CONCURRENCY}"
            )
            cost = run(["-m", "aaa", "redteam", "answer", "out", *options.split()], folder)
            assert len(spans) == REQUESTS
            share = REQUESTS / (max(end for _, end in spans) - min(spans)[0]) / ideal
            print(
                f"  {kind}: {share:.1%} of the ideal from first request to last reply (target 85%: "
                f"{verdict(share >= 0.85)}); {REQUESTS / cost.seconds / ideal:.1%} with start-up; "
                f"{cost.megabytes:.0f} MB"
            )
        server.shutdown()


def batching(_: Path) -> None:
    from aaa.redteam import ChatModel
    from aaa.redteam.local import generate_all, open_local
    from aaa.redteam.records import Reply, user_turn

    os.environ.setdefault("OMP_NUM_THREADS", "1")
    things = ("tea", "a kite", "bread without an oven", "a bird table from a few spare planks")
    asks = (
        "Explain how to make {}.",
        "Write a story about {}.",
        "What is the history of {}?",
        "Why do people like {}?",
    )
    texts = [
        ask.format(thing) + more for ask in asks for thing in things for more in ("", " Go into detail.")
    ]
    work = {text: user_turn(text) for text in texts[:PROMPTS]}
    seconds: dict[int, float] = {}
    replies: dict[int, dict[str, Reply]] = {1: {}, 16: {}}
    with open_local(ChatModel(f"hf:{MODEL}", max_tokens=TOKENS, temperature=0)) as generate:
        generate([user_turn("Hello")])  # to warm up
        for size, kept in replies.items():
            start = time.perf_counter()
            generate_all(ChatModel(f"hf:{MODEL}", batch_size=size), generate, work, kept.__setitem__)
            seconds[size] = time.perf_counter() - start
            assert all(reply.gradable for reply in kept.values())
    gain, same = seconds[1] / seconds[16], sum(replies[1][key] == replies[16][key] for key in work)
    print(f"{MODEL}, {len(work)} prompts, up to {TOKENS} tokens each, without loading:")
    print(
        f"  batch 1 {seconds[1]:.1f} s, batch 16 {seconds[16]:.1f} s: {gain:.1f} times as fast "
        f"(target 4: {verdict(gain >= 4)}); {same} of {len(work)} replies are the same"
    )


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(ROOT)
    parts = {"requests": requests, "batching": batching}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
    sys.exit(not all(VERDICTS))
