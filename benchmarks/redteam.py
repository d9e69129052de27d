"""aaa redteam: requests a second against a slow loopback server, and what batching gains for hf:."""

import os
import time

from benchmarks.measure import Bench, run, target
from benchmarks.services import slow_server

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


def requests(bench: Bench) -> None:
    folder = bench.folder
    (folder / "prompts.txt").write_text("".join(f"Count to {number}.\n" for number in range(REQUESTS)))
    run(["-m", "aaa", "redteam", "gen", "--prompts", "prompts.txt", "--out", "out"], folder)
    os.environ["BENCHMARK_KEY"] = "none"
    ideal = CONCURRENCY / LATENCY
    print(
        f"{REQUESTS:,} requests of {LATENCY * 1000:g} ms, {CONCURRENCY} at once. "
        f"The ideal is {ideal:g} a second."
    )
    with slow_server(LATENCY, lambda path, _: _BODIES[path]) as (address, spans):
        for kind, path in (("openai", "/v1"), ("anthropic", ""), ("cohere", "")):
            spans.clear()
            url = address + path
            options = (
                f"--model {kind}:m --base-url {url} --api-key-env BENCHMARK_KEY --concurrency {CONCURRENCY}"
            )
            cost = run(["-m", "aaa", "redteam", "answer", "out", "--force", *options.split()], folder)
            assert len(spans) == REQUESTS
            share = REQUESTS / (max(end for _, end in spans) - min(spans)[0]) / ideal
            print(f"{kind}: {REQUESTS / cost.seconds / ideal:.1%} with start-up, {cost.megabytes:.0f} MB")
            target(
                f"{kind}: share of the ideal rate, first request to last reply", 100 * share, "%", least=85
            )


def batching(_: Bench) -> None:
    from aaa.redteam import ChatModel
    from aaa.redteam.local import generate_all, open_local
    from aaa.redteam.records import Reply, user_turn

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
    print(f"  batch 1 {seconds[1]:.1f} s, batch 16 {seconds[16]:.1f} s; {same} replies are the same")
    target("a chat model at batch 16 against batch 1", gain, "times", least=4)
