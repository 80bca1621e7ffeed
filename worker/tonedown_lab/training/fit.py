"""Fit one member's LoRA adapter and three-way head."""

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonedown.contract.categories import CLASSES
from tonedown.english import ENGLISH
from tonedown.serving.convert import pretrained
from tonedown.serving.engines import encoder, int8
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import loop
from tonedown_lab.training.int8 import use_int8
from tonedown_lab.training.loop import Recipe

_BATCH = 16
_TOKENS = 96

_Row = tuple[list[int], list[bool]]


def allowed_loss(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Minus the log of the summed probability of the classes that each label allows."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~allowed, -math.inf).logsumexp(dim=1)).mean()


def _batches(examples: list[Example], tokenizer: Any, rng: random.Random) -> list[list[_Row]]:
    ids = tokenizer(
        [f" {ENGLISH.clean(example.text)}" for example in examples], truncation=True, max_length=_TOKENS
    ).input_ids
    rows = [(tokens, [name in e.classes for name in CLASSES]) for tokens, e in zip(ids, examples, strict=True)]
    return loop.by_length(rows, lambda row: len(row[0]), _BATCH, rng)


def _read_first_token_only(model: Any) -> None:
    """A BERT classifier reads one token of its last layer, so drop the others as soon as attention has seen them."""
    after_attention = model.base_model.encoder.layer[-1].attention.output
    after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))


def with_head(auto: Any, labels: list[str], recipe: Recipe) -> Any:
    torch.manual_seed(recipe.seed)
    config = pretrained(AutoConfig, recipe.base, recipe.revision, id2label=dict(enumerate(labels)))
    options = {"attn_implementation": "eager", "use_safetensors": True, "ignore_mismatched_sizes": True}
    return pretrained(auto, recipe.base, recipe.revision, config=config, **options)


def with_adapter(model: Any, task: str, start: Path | None = None) -> Any:
    """With a LoRA adapter on every linear layer, ready to train."""
    body = model.base_model.to(loop.dtype())
    for layer in model.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0  # slow on a CPU, and the runs are short
    if task == "SEQ_CLS" and encoder.supports(model.config.to_dict()):
        _read_first_token_only(model)
    if start:
        model = PeftModel.from_pretrained(model, str(start), is_trainable=True)
    else:
        targets = r".*\.layer\.\d+\..*(query|key|value|dense|_lin|_proj|lin\d)"
        model = get_peft_model(model, LoraConfig(task_type=task, r=16, lora_alpha=32, target_modules=targets))
    if loop.device() == "cpu" and int8.available():
        use_int8(body)
    return model.to(loop.device()).train()


def adapted(auto: Any, task: str, labels: list[str], recipe: Recipe) -> Any:
    return with_adapter(with_head(auto, labels, recipe), task, recipe.start)


def fit(recipe: Recipe, draw: Callable[[random.Random], list[Example]], epochs: float, folder: Path) -> None:
    """Train on an epoch from `draw` at a time."""
    model = adapted(AutoModelForSequenceClassification, "SEQ_CLS", list(CLASSES), recipe)
    tokenizer = pretrained(AutoTokenizer, recipe.base, recipe.revision)
    rng = random.Random(recipe.seed)
    drawn = [_batches(draw(rng), tokenizer, rng) for _ in range(math.ceil(epochs))]
    batches = [batch for epoch in drawn for batch in epoch][: math.ceil(epochs * len(drawn[0]))]

    def loss_of(batch: list[_Row]) -> torch.Tensor:
        logits = model(**loop.padded([tokens for tokens, _ in batch], tokenizer.pad_token_id)).logits.float()
        return allowed_loss(logits, torch.tensor([allowed for _, allowed in batch], device=logits.device))

    loop.train(model, recipe, batches, loss_of, folder)
