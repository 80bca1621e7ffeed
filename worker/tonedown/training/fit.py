"""Fit one member's LoRA adapter and three-way head."""

import hashlib
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import save_file
from tqdm import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonedown.detect.clean import clean
from tonedown.detect.scores import CLASSES
from tonedown.serving import int8
from tonedown.training import checkpoint
from tonedown.training.corpora import Example
from tonedown.training.int8 import use_int8

_BATCH = 16
_TOKENS = 96
_SAVE_SECONDS = 120

Batch = list[tuple[list[int], frozenset[str]]]


@dataclass(frozen=True)
class Recipe:
    base: str
    revision: str | None
    learning_rate: float
    frozen_layers: int = 0  # the lowest layers get no adapter, which saves their backward pass
    start: Path | None = None  # an adapter to go on from
    seed: int = 0


def allowed_loss(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Minus the log of the summed probability of the classes that each label allows."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~allowed, -math.inf).logsumexp(dim=1)).mean()


def allowed_mask(labels: list[frozenset[str]]) -> torch.Tensor:
    return torch.tensor([[name in classes for name in CLASSES] for classes in labels])


def _batches(examples: list[Example], tokenizer: Any, rng: random.Random) -> list[Batch]:
    ids = tokenizer([f" {clean(example.text)}" for example in examples], truncation=True, max_length=_TOKENS).input_ids
    rows = [(tokens, example.classes) for tokens, example in zip(ids, examples, strict=True)]
    rng.shuffle(rows)
    rows.sort(key=lambda row: len(row[0]))
    batches = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
    rng.shuffle(batches)
    return batches


def _read_first_token_only(model: Any) -> None:
    """A BERT classifier reads one token of its last layer, so drop the others as soon as attention has seen them."""
    after_attention = model.base_model.encoder.layer[-1].attention.output
    after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))


def _adapted(recipe: Recipe, dtype: torch.dtype) -> Any:
    config = AutoConfig.from_pretrained(recipe.base, revision=recipe.revision, id2label=dict(enumerate(CLASSES)))
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0.0  # slow on a CPU, and the runs are short
    model = AutoModelForSequenceClassification.from_pretrained(
        recipe.base, revision=recipe.revision, config=config, attn_implementation="eager", use_safetensors=True
    )
    model.base_model.to(dtype)
    _read_first_token_only(model)
    if recipe.start:
        return PeftModel.from_pretrained(model, str(recipe.start), is_trainable=True)
    layers = "|".join(map(str, range(recipe.frozen_layers, config.num_hidden_layers)))
    targets = rf".*\.layer\.({layers})\..*(query|key|value|dense)"
    return get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=16, lora_alpha=32, target_modules=targets))


def _rate(progress: float) -> float:
    """Warm up, hold, then fall to zero."""
    return min(progress / 0.03, 1.0, (1 - progress) / 0.65)


def _export(model: Any, folder: Path) -> None:
    model.peft_config["default"].save_pretrained(str(folder))
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file({name: weight.half().cpu() for name, weight in weights.items()}, folder / "adapter_model.safetensors")


def fit(recipe: Recipe, draw: Callable[[random.Random], list[Example]], epochs: float, folder: Path) -> None:
    """Train on an epoch from `draw` at a time, and write the adapter to `folder`. A stopped run resumes."""
    torch.manual_seed(recipe.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    half = torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    model = _adapted(recipe, torch.bfloat16 if half else torch.float32).to(device).train()
    if device == "cpu" and int8.available():
        use_int8(model.base_model.model.base_model)

    tokenizer = AutoTokenizer.from_pretrained(recipe.base, revision=recipe.revision)
    rng = random.Random(recipe.seed)
    drawn = [_batches(draw(rng), tokenizer, rng) for _ in range(math.ceil(epochs))]
    batches = [batch for epoch in drawn for batch in epoch][: math.ceil(epochs * len(drawn[0]))]
    first_epoch = [(tokens, sorted(classes)) for batch in drawn[0] for tokens, classes in batch]
    run = hashlib.sha256(repr((recipe, first_epoch)).encode()).hexdigest()

    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), recipe.learning_rate, betas=(0.9, 0.99), fused=True)
    saved_to = folder.parent / "checkpoints" / f"{folder.name}.safetensors"
    done = checkpoint.restore(saved_to, run, weights, optimizer)
    saved_at, mean_loss = time.monotonic(), 0.7
    bar = tqdm(batches[done:], desc=folder.name, initial=done, total=len(batches), unit="step", smoothing=0.02)
    for step, batch in enumerate(bar, start=done + 1):
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * _rate((step - 0.5) / len(batches))
        inputs = tokenizer.pad({"input_ids": [tokens for tokens, _ in batch]}, return_tensors="pt").to(device)
        with torch.autocast(device, torch.bfloat16, enabled=half), disable_input_dtype_casting(model):
            logits = model(**inputs).logits.float()
        loss = allowed_loss(logits, allowed_mask([classes for _, classes in batch]).to(device))
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        mean_loss += (loss.item() - mean_loss) / 100
        bar.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
        if step == len(batches) or time.monotonic() - saved_at > _SAVE_SECONDS:
            checkpoint.save(saved_to, run, step, weights, optimizer)
            _export(model, folder)
            saved_at = time.monotonic()
    _export(model, folder)
