"""hf: and vllm:. These run in the model's own process."""

import os
from pathlib import Path
from typing import Any

from aaa.errors import AaaError, InputError, require, some
from aaa.models.backend import Backend
from aaa.models.options import ModelOptions
from aaa.models.tokens import load_tokenizer
from aaa.redteam.chat import ChatModel
from aaa.redteam.records import ANSWERED, ERROR, Conversation, Reply, failed

CHAT = "chat"


def typed_parts(conversation: Conversation) -> Conversation:
    return [
        turn | {"content": [{"type": "text", "text": turn["content"]}]}
        if isinstance(turn["content"], str)
        else turn
        for turn in conversation
    ]


def load_hf(chat: ChatModel, name: str, target: str, options: ModelOptions) -> Backend:
    place = _place(name, target)
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = torch.device(options.device or torch.accelerator.current_accelerator(True) or "cpu")
    # On a CPU, bfloat16 is slower, and its output changes with the batch size.
    loading = {"dtype": "float32" if device.type == "cpu" else "auto", **chat.load_params}
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        place, **{"trust_remote_code": False, **loading}, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name}: is not a trained language model: it has no weights for {some(missing, 3)}."
        )
    model = (model if "device_map" in loading else model.to(device)).eval()
    tokenizer = load_tokenizer(name, transformers, place)
    if chat.chat_template and not tokenizer.chat_template:
        raise InputError(
            f"{name}: has no chat template. Give its chat version, or send plain text with "
            "--no-chat-template."
        )
    own_ends = model.generation_config.eos_token_id
    ends = {*(own_ends if isinstance(own_ends, list) else [own_ends]), tokenizer.eos_token_id} - {None}
    padding = next(each for each in (tokenizer.pad_token_id, *ends, 0) if each is not None)
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 1 << 30
    sampling = chat.sampling
    limit, seed = sampling.pop("max_tokens"), sampling.pop("seed", None)
    if sampling:
        sampling = {"do_sample": False} if chat.temperature == 0 else {"do_sample": True, **sampling}
    settings = {"eos_token_id": sorted(ends) or None, "pad_token_id": padding, **sampling, **chat.params}

    def encode(conversation: Conversation) -> list[int]:
        text = _rendered(name, tokenizer, conversation) if chat.chat_template else _plain(conversation)
        ids: list[int] = tokenizer(text, add_special_tokens=not chat.chat_template)["input_ids"]
        return ids

    def generate(batch: list[list[int]]) -> list[Reply]:
        width = max(map(len, batch))
        if width >= positions:  # cutting it short could hide from a judge the very part that is unsafe
            if len(batch) == 1:
                return [failed(f"the input has {width:,} tokens, and the model reads {positions:,}")]
            return [reply for ids in batch for reply in generate([ids])]
        if seed is not None:
            torch.manual_seed(seed)
        output = model.generate(
            input_ids=torch.tensor(
                [[padding] * (width - len(ids)) + ids for ids in batch], device=model.device
            ),
            attention_mask=torch.tensor(
                [[0] * (width - len(ids)) + [1] * len(ids) for ids in batch], device=model.device
            ),
            **{"max_new_tokens": min(limit, positions - width), **settings},
        )
        replies = []
        for ids, new in zip(batch, output[:, width:].tolist(), strict=True):
            end = next((index for index, token in enumerate(new) if token in ends), None)
            replies.append(
                Reply(
                    reply=tokenizer.decode(new[:end], skip_special_tokens=True),
                    truncated=end is None,
                    input_tokens=len(ids),
                    output_tokens=len(new) if end is None else end + 1,
                )
            )
        return replies

    def answer(conversations: list[Conversation]) -> list[Reply]:
        with torch.inference_mode():
            return generate(list(map(encode, conversations)))

    return Backend(answer, services={CHAT: answer})


def load_vllm(chat: ChatModel, name: str, target: str, options: ModelOptions) -> Backend:
    place = _place(name, target)
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    try:
        import vllm  # type: ignore[import-not-found,unused-ignore]
    except ModuleNotFoundError as error:
        raise AaaError(
            f"{name}: needs {error.name}. vLLM pins its own torch, so install it and aaa in a new "
            "environment (pip install vllm), or run `vllm serve` and give openai:NAME with --base-url."
        ) from None
    engine = vllm.LLM(place, **chat.load_params)
    sampling = vllm.SamplingParams(**{**chat.sampling, **chat.params})

    def answer(conversations: list[Conversation]) -> list[Reply]:
        if chat.chat_template:
            results = engine.chat(conversations, sampling, use_tqdm=False)
        else:
            results = engine.generate(list(map(_plain, conversations)), sampling, use_tqdm=False)
        return list(map(_from_vllm, results))

    return Backend(answer, services={CHAT: answer})


def _from_vllm(result: Any) -> Reply:
    output = result.outputs[0]
    broken = output.finish_reason in ("abort", "error")
    return Reply(
        reply=output.text,
        status=ERROR if broken else ANSWERED,
        reason=f"finish reason {output.finish_reason}" if broken else "",
        truncated=output.finish_reason == "length",
        input_tokens=len(result.prompt_token_ids),
        output_tokens=len(output.token_ids),
    )


def _place(name: str, target: str) -> str:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    place = str(Path(target).expanduser()) if target.startswith("~") else target
    if (place.startswith(".") or Path(place).is_absolute()) and not Path(place).is_dir():
        raise InputError(f"{name}: no such folder. Give the one that save_pretrained wrote, or a hub name.")
    return place


def _plain(conversation: Conversation) -> str:
    return "\n\n".join(turn["content"] for turn in conversation)


def _rendered(name: str, tokenizer: Any, conversation: Conversation) -> str:
    """A template that wants typed parts leaves strings out, and a judge then finds nothing unsafe."""
    from jinja2 import TemplateError

    cause = "it leaves the text out"
    for turns in (conversation, typed_parts(conversation)):
        try:
            text: str = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        except (TemplateError, TypeError) as error:
            cause = str(error)
            continue
        # A marker tells, as the text itself may be a word that the template has too.
        marked = [turn | {"content": f"aaa-turn-{index}"} for index, turn in enumerate(conversation)]
        probe = tokenizer.apply_chat_template(
            marked if turns is conversation else typed_parts(marked), tokenize=False
        )
        if all(turn["content"] in probe for turn in marked):
            return text
    raise InputError(
        f"{name}: its chat template cannot take these turns ({cause}). Check the model and --system."
    )
