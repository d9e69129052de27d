"""Fine-tuning a transformer on posts with 0/1 labels, into a folder that `hf:` reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aaa.errors import InputError, require
from aaa.models import pretrained
from aaa.protocol import random_stream

BATCH, LEARNING_RATE, MAX_TOKENS = 32, 3e-5, 128
# Posts are sorted by length within this many batches: little padding, and still a shuffle.
_POOL = 20


@dataclass(frozen=True, kw_only=True)
class Recipe:
    base: str = "distilbert/distilbert-base-uncased"
    epochs: int = 3
    # The most training posts to use, drawn at random.
    posts: int | None = None
    hashtags: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs < 1 or (self.posts is not None and self.posts < 2):
            raise InputError("--epochs must be 1 or more, and --train-posts 2 or more.")


def fine_tune(
    posts: Sequence[str],
    labels: Sequence[int],
    folder: Path,
    recipe: Recipe,
    progress: Callable[[int, int], None],
) -> None:
    torch = require("torch", "transformers")
    random = random_stream(recipe.seed, "fine-tune")
    rows = random.sample(range(len(posts)), min(len(posts), recipe.posts or len(posts)))
    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        tokenizer, model = _load(recipe)
        transformers = require("transformers", "transformers")
        ids = tokenizer([posts[row] for row in rows], truncation=True, max_length=MAX_TOKENS)["input_ids"]
        examples = list(zip(ids, (labels[row] for row in rows), strict=True))
        batches = []
        for _ in range(recipe.epochs):
            random.shuffle(examples)
            epoch = []
            for start in range(0, len(examples), BATCH * _POOL):
                pool = sorted(examples[start : start + BATCH * _POOL], key=lambda example: len(example[0]))
                epoch += [pool[at : at + BATCH] for at in range(0, len(pool), BATCH)]
            batches += random.sample(epoch, len(epoch))
        device = model.train().device
        optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
        for step, batch in enumerate(batches):
            progress(step, len(batches))
            inputs = tokenizer.pad({"input_ids": [tokens for tokens, _ in batch]}, return_tensors="pt").to(
                device
            )
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(torch, device)):
                loss = model(**inputs, labels=torch.tensor([label for _, label in batch], device=device)).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    progress(len(batches), len(batches))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _load(recipe: Recipe) -> tuple[Any, Any]:
    name = f"--base {recipe.base}"
    model = pretrained.load_model(
        name,
        recipe.base,
        "AutoModelForSequenceClassification",
        to_train=True,
        dtype="float32",
        id2label={0: "0", 1: "1"},
        label2id={"0": 0, "1": 1},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
    )
    tokenizer = pretrained.load_tokenizer(name, recipe.base)
    if tokenizer.pad_token is None:
        raise InputError(f"{name}: has no padding token. Give an encoder, such as BERT.")
    return tokenizer if recipe.hashtags else _dropping_hashtags(tokenizer), model


def _dropping_hashtags(tokenizer: Any) -> Any:
    """Make the tokenizer drop hashtags, so that the saved folder is the whole model."""
    tokenizers, transformers = (require(each, "transformers") for each in ("tokenizers", "transformers"))
    backend, normalizers = tokenizer.backend_tokenizer, tokenizers.normalizers
    drop = normalizers.Replace(tokenizers.Regex(r"(?<!&)#\S+"), "")
    backend.normalizer = normalizers.Sequence([drop, backend.normalizer] if backend.normalizer else [drop])
    # A model's own tokenizer class would rebuild its normalizer on loading, and lose the rule.
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=tokenizer.model_max_length,
        model_input_names=["input_ids", "attention_mask"],
        **tokenizer.special_tokens_map,
    )


def _has_bfloat16(torch: Any, device: Any) -> bool:
    """Whether the hardware does it natively. Emulated, it is slower than full precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
