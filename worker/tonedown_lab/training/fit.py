"""Fit a classifier's LoRA adapter and its head."""

import json
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonedown.contract.categories import CLASSES
from tonedown.serving.convert import pretrained
from tonedown.serving.engines import encoder, int8
from tonedown.serving.members import LABELS_FILE, heads_of, output_of, outputs_of
from tonedown.serving.pruning import PRUNED_FILE, prune
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import loop, targets
from tonedown_lab.training.int8 import use_int8
from tonedown_lab.training.loop import Recipe

BATCH = 16
TOKENS = 96
_UNLIKELY, _HEAD_SPREAD = -3.0, 0.2
ADAPTER = "adapter_model.safetensors"

Asked = tuple[str, list[float]]  # a text, and the answer wanted to each question: from 0 to 1, or NaN if unknown
_Row = tuple[list[int], list[float]]


def _read_first_token_only(model: Any) -> None:
    """Drop all but the first token after the last layer's attention, since a BERT classifier reads no other."""
    after_attention = model.base_model.encoder.layer[-1].attention.output
    after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))


def with_head(auto: Any, labels: list[str], recipe: Recipe) -> Any:
    torch.manual_seed(recipe.seed)
    config = pretrained(AutoConfig, recipe.base, recipe.revision, id2label=dict(enumerate(labels)))
    options = {"attn_implementation": "eager", "use_safetensors": True, "ignore_mismatched_sizes": True}
    return pretrained(auto, recipe.base, recipe.revision, config=config, **options)


def with_adapter(model: Any, task: str, start: Path | None = None, rank: int = Recipe.rank) -> Any:
    """Return the model with a LoRA adapter on every linear layer, ready to train."""
    prune(model, start)
    body = model.base_model.to(loop.dtype())
    for layer in model.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0  # slow on a CPU, and the runs are short
    if task == "SEQ_CLS" and encoder.supports(model.config.to_dict()):
        _read_first_token_only(model)
    if start:
        model = PeftModel.from_pretrained(model, str(start), is_trainable=True, torch_device="cpu")
    else:
        # A sentence encoder's pooler was never trained, and its output can be too faint for a head to learn from.
        targets = r".*\.(layer\.\d+|pooler)\..*(query|key|value|dense|_lin|_proj|lin\d)"
        model = get_peft_model(model, LoraConfig(task_type=task, r=rank, lora_alpha=2 * rank, target_modules=targets))
    if loop.device() == "cpu" and int8.available():
        use_int8(body)
    return model.to(loop.device()).train()


def adapted(auto: Any, task: str, outputs: list[str], recipe: Recipe, inherited: Sequence[str] | None = None) -> Any:
    """Return a model to train. `inherited` names the start's row that each output goes on from, if not its namesake."""
    with tempfile.TemporaryDirectory() as scratch:
        start = recipe.start and _widened(recipe.start, inherited or outputs, Path(scratch))
        model = with_head(auto, outputs, recipe)
        if task == "SEQ_CLS" and not start:
            _start_head(model, len(outputs))
        return with_adapter(model, task, start, recipe.rank)


def _start_head(model: Any, outputs: int) -> None:
    """Let a new head start out saying no to each category, with weights that are large enough to be heard.

    Otherwise the first steps bend the whole body to say no to every text, and a small base never recovers.
    """
    *_, head = (
        layer for layer in model.modules() if isinstance(layer, torch.nn.Linear) and layer.out_features == outputs
    )
    torch.nn.init.normal_(head.weight, std=_HEAD_SPREAD)
    torch.nn.init.constant_(head.bias[len(CLASSES) :], _UNLIKELY)


def _widened(start: Path, outputs: Sequence[str], folder: Path) -> Path:
    """Copy an adapter with a row for each of `outputs`, and return its folder. A new row starts out saying no."""
    before, weights = outputs_of(start), load_file(start / ADAPTER)
    for name, weight in weights.items():
        if "lora_" not in name and len(weight) == len(before):
            blank = torch.full_like(weight[0], _UNLIKELY if weight.dim() == 1 else 0)
            weights[name] = torch.stack([weight[before.index(n)] if n in before else blank for n in outputs])
    save_file(weights, shutil.copytree(start, folder / "start") / ADAPTER)
    return folder / "start"


def _with_own_answers(batch: list[_Row], logits_of: Callable[[list[_Row]], torch.Tensor]) -> list[_Row]:
    if not any(targets.KEPT in wanted for _, wanted in batch):
        return batch
    said = targets.answers(logits_of(batch)).sigmoid().tolist()
    return [
        (tokens, [round(own, 4) if value == targets.KEPT else value for value, own in zip(wanted, row, strict=True)])
        for (tokens, wanted), row in zip(batch, said, strict=True)
    ]


def fit_answers(
    recipe: Recipe,
    draw: Callable[[random.Random], list[Asked]],
    epochs: float,
    folder: Path,
    outputs: list[str],
    losses: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    inherited: Sequence[str] | None = None,
) -> None:
    """Train a classifier on an epoch from `draw` at a time.

    `inherited` names the start's row that each output goes on from, if that is not its namesake.
    """
    model = adapted(AutoModelForSequenceClassification, "SEQ_CLS", outputs, recipe, inherited)
    for name, weight in model.named_parameters():
        if (layer := re.search(r"\.layer\.(\d+)\.", name)) and int(layer[1]) < recipe.frozen:
            weight.requires_grad = False
    tokenizer = pretrained(AutoTokenizer, recipe.base, recipe.revision)
    rng = random.Random(recipe.seed)
    batches: list[list[_Row]] = []
    for drawn in loop.epochs_of(draw, epochs, rng):
        texts, wanted = zip(*drawn, strict=True)
        ids = tokenizer([f" {text}" for text in texts], truncation=True, max_length=TOKENS).input_ids
        batches += loop.by_length(list(zip(ids, wanted, strict=True)), lambda row: len(row[0]), BATCH, rng)

    def logits_of(batch: list[_Row]) -> torch.Tensor:
        logits: torch.Tensor = model(**loop.padded([tokens for tokens, _ in batch], tokenizer.pad_token_id)).logits
        return logits.float()

    with torch.no_grad(), loop.precision(model):
        batches = [_with_own_answers(batch, logits_of) for batch in batches]

    def loss_of(batch: list[_Row]) -> torch.Tensor:
        logits = logits_of(batch)
        return losses(logits, torch.tensor([wanted for _, wanted in batch], device=logits.device)).mean()

    folder.mkdir(parents=True, exist_ok=True)
    (folder / LABELS_FILE).write_text(json.dumps(outputs) + "\n")
    (folder / PRUNED_FILE).unlink(missing_ok=True)
    if recipe.start and (recipe.start / PRUNED_FILE).exists():
        shutil.copyfile(recipe.start / PRUNED_FILE, folder / PRUNED_FILE)
    loop.train(model, recipe, batches, loss_of, folder)


def fit(
    recipe: Recipe,
    draw: Callable[[random.Random], list[Example]],
    epochs: float,
    folder: Path,
    heads: Sequence[str],
    rehearsed: str | None = None,
) -> None:
    """Train a member's softmax, and a head for each category or topic in `heads`.

    On posts of the corpus `rehearsed`, it is held to the answers that it starts with.
    """
    known_heads = heads_of(recipe.start) if recipe.start else []

    def wanted(example: Example) -> list[float]:
        kept = example.corpus == rehearsed
        return targets.rehearsed(example, heads, known_heads) if kept else targets.wanted(example, heads)

    def asked(rng: random.Random) -> list[Asked]:
        return [(example.cleaned, wanted(example)) for example in draw(rng)]

    fit_answers(recipe, asked, epochs, folder, [*CLASSES, *map(output_of, heads)], targets.losses)
