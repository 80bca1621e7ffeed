"""Make a member cheaper: cut the heads and neurons that matter least, in rounds, and teach the rest to do without."""

import json
import math
import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification

from tonedown.contract.digest import digest
from tonedown.serving.engines.classifier import Classifier
from tonedown.serving.engines.encoder import Encoder
from tonedown.serving.members import outputs_of
from tonedown.serving.pruning import PRUNED_FILE, SHIFT, Block, blocks
from tonedown_lab.training import fit, loop, targets
from tonedown_lab.training.loop import Recipe

_STEP = 0.05  # the most of the base's arithmetic that one round cuts
_LAST_ROUND = 0.7  # its share of the texts
_RANK = 40  # of the adapter, at least
_WEIGHED = 100  # batches
_NEURONS = 32  # go together, so that the products keep sizes that run fast
_SOFTENED = 2  # a temperature for the logits
_ANSWERS, _LOGITS, _STATES = 3, 0.1, 0.7  # the losses' weights
_DEPTHS = (3 / 12, 5 / 12, 7 / 12, 9 / 12)  # at which the teacher's states are copied
_CONFIG = "adapter_config.json"

_Batch = list[list[int]]


def _loss(student: Any, teacher: Classifier, batch: _Batch) -> Tensor:
    """Return how far the student is from the teacher's answers, and from its states on the way there."""
    (encoder, head), inputs = teacher.parts, loop.padded(batch, student.config.pad_token_id)
    assert isinstance(encoder, Encoder)
    with torch.no_grad():
        states = encoder.after_each_layer(batch)
        logits = head(states[-1])
    own, real = student(**inputs, output_hidden_states=True), inputs["attention_mask"].bool()
    depths = {min(max(round(share * len(states)), 1), len(states) - 1) for share in _DEPTHS}
    wanted = {depth: states[depth - 1].float() for depth in depths}
    # A few columns dwarf the rest, so each counts by its spread.
    gaps = [
        ((own.hidden_states[n][real] - rows) / (rows.std(dim=0) + 0.01)).square().mean() for n, rows in wanted.items()
    ]
    soft = targets.answers(logits) / _SOFTENED
    least = targets.known_losses(soft, soft.sigmoid())
    answers = targets.known_losses(targets.answers(own.logits.float()) / _SOFTENED, soft.sigmoid()) - least
    far = functional.mse_loss(own.logits.float(), logits)
    return _ANSWERS * answers.mean() + _LOGITS * far + _STATES * torch.stack(gaps).mean()


def _student(recipe: Recipe, start: Path) -> Any:
    return fit.adapted(AutoModelForSequenceClassification, "SEQ_CLS", outputs_of(start), replace(recipe, start=start))


def _roomier(start: Path, folder: Path) -> Path:
    """Copy an adapter with more ranks, which add nothing yet, and return its folder."""
    shutil.copytree(start, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    config, weights = json.loads((start / _CONFIG).read_bytes()), load_file(start / fit.ADAPTER)
    more, seeded = max(_RANK - config["r"], 0), torch.Generator().manual_seed(0)
    for name, weight in weights.items():
        if ".lora_A." in name:
            new = torch.randn(more, weight.shape[1], generator=seeded) / math.sqrt(3 * weight.shape[1])
            weights[name] = torch.cat([weight, new.to(weight)])
        elif ".lora_B." in name:
            weights[name] = functional.pad(weight, (0, more))
    config |= {"r": config["r"] + more, "lora_alpha": config["lora_alpha"] * (config["r"] + more) // config["r"]}
    (folder / _CONFIG).write_text(json.dumps(config))
    save_file(weights, folder / fit.ADAPTER)
    return folder


def _readers(student: Any) -> list[tuple[Block, Any]]:
    body = student.get_base_model().base_model
    return [(block, body.get_submodule(block.name)) for block in blocks(student.config)]


def _cost(block: Block) -> int:
    """Return the cost of one of the block's units, in rows and columns of weights."""
    return block.width * (1 + len(block.feeds))


def _whole(config: Any) -> int:
    return int((config.num_hidden_layers - 1) * (4 * config.hidden_size + 2 * config.intermediate_size))


def _size(student: Any) -> int:
    return sum(_cost(block) * reader.in_features // block.width for block, reader in _readers(student))


def _weigh(
    student: Any, loss_of: Callable[[_Batch], Tensor], batches: Sequence[_Batch]
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return, by block, how far each text's loss would move if a unit always gave its mean, squared; and the means."""
    readers, seen = _readers(student), dict[str, Tensor]()
    worth, means = dict[str, Tensor](), dict[str, Tensor]()
    for block, reader in readers:
        reader.register_forward_pre_hook(lambda _, given, name=block.name: seen.update({name: given[0]}))
    for count, batch in enumerate(tqdm(batches, desc="weighing", leave=False), start=1):
        with loop.precision(student):
            gradients = torch.autograd.grad(loss_of(batch), [seen[block.name] for block, _ in readers])
        moves = {}
        for (block, _), gradient in zip(readers, gradients, strict=True):
            given, before = seen[block.name].detach().float(), means.get(block.name, 0)
            means[block.name] = mean = before + (given.mean(dim=(0, 1)) - before) / count
            by_unit = ((given - mean) * gradient).unflatten(2, (-1, block.width))
            moves[block.name] = by_unit.sum(dim=(1, 3)).square().sum(dim=0)
        total = torch.cat([*moves.values()]).sum().clamp_min(1e-30)  # so that no one batch decides
        worth = {name: worth.get(name, 0) + move / total for name, move in moves.items()}
    return {name: rows.cpu() for name, rows in worth.items()}, {name: rows.cpu() for name, rows in means.items()}


def _to_keep(parts: Sequence[Block], worth: dict[str, Tensor], surplus: float) -> dict[str, Tensor]:
    """Return the units that each block keeps, which are never none.

    Those worth least for their cost go, in whichever layer, until `surplus` is saved.
    """
    groups = []
    for block in parts:
        size = _NEURONS if block.width == 1 else 1
        for group in worth[block.name].sort().values.split(size)[:-1]:
            groups.append((group.mean().item() / _cost(block), block.name, size, size * _cost(block)))
    lost = dict.fromkeys(worth, 0)
    for _, name, size, cost in sorted(groups):
        if surplus > 0:
            lost[name], surplus = lost[name] + size, surplus - cost
    return {name: worth[name].argsort()[count:].sort().values for name, count in lost.items()}


def _cut(
    recipe: Recipe, teacher: Classifier, batches: Sequence[_Batch], size: float, start: Path, folder: Path
) -> None:
    """Write a smaller copy of the adapter in `start`."""
    student = _student(recipe, start)
    readers, (worth, means) = _readers(student), _weigh(student, partial(_loss, student, teacher), batches)
    kept = _to_keep([block for block, _ in readers], worth, _size(student) - size)
    weights, pruned = load_file(start / fit.ADAPTER), load_file(path) if (path := start / PRUNED_FILE).exists() else {}
    for block, reader in readers:
        columns = block.columns(kept[block.name])
        for name in weights:
            if name.endswith(f".{block.name}.lora_A.weight"):
                weights[name] = weights[name][:, columns].contiguous()
            elif name.endswith(tuple(f".{feed}.lora_B.weight" for feed in block.feeds)):
                weights[name] = weights[name][columns]
        merged = (reader.base_layer.weight.float() + reader.get_delta_weight("default")).detach().cpu()
        pruned[block.name + SHIFT] = pruned.get(block.name + SHIFT, 0) + merged @ means[block.name].index_fill(
            0, columns, 0
        )
        pruned[block.name] = pruned.get(block.name, torch.arange(len(worth[block.name]))).int()[kept[block.name]]
    draft = shutil.copytree(start, folder.with_suffix(".draft"), copy_function=shutil.copyfile, dirs_exist_ok=True)
    save_file(weights, draft / fit.ADAPTER)
    save_file(pruned, draft / PRUNED_FILE)
    draft.rename(folder)


def prune(recipe: Recipe, start: Path, teacher: Classifier, texts: Sequence[str], share: float, folder: Path) -> None:
    """Leave `share` of the base's arithmetic. A member that is that small already only learns from the teacher."""
    teacher.compiles = False  # only torch's engine gives each layer's states
    rng, student = random.Random(recipe.seed), _student(recipe, start)
    tokens = [ids for ids in teacher.tokens(texts) if len(ids) <= fit.TOKENS]
    batches, whole = loop.by_length(tokens, len, fit.BATCH, rng), _whole(student.config)
    surplus = max(_size(student) - share * whole, 0)
    rounds = max(math.ceil(surplus / whole / _STEP), 1)
    each = int((1 - _LAST_ROUND) * len(batches) / max(rounds - 1, 1))
    work = folder.parent / "checkpoints" / digest(repr(recipe), teacher.version, share, list(texts))
    start = _roomier(start, work / "start")
    for number in range(rounds):
        left, cut, taught = rounds - 1 - number, work / f"cut-{number}", work / f"round-{number}"
        if surplus and not cut.exists():
            weighed = rng.sample(batches, min(_WEIGHED, len(batches)))
            _cut(recipe, teacher, weighed, share * whole + surplus * left / rounds, start, cut)
        start = cut if surplus else start
        shutil.copytree(start, taught, copy_function=shutil.copyfile, dirs_exist_ok=True)
        student, lessons = _student(recipe, start), batches[number * each :][: each if left else None]
        loop.train(student, recipe, lessons, partial(_loss, student, teacher), taught)
        start = taught
    shutil.copytree(start, folder, dirs_exist_ok=True)
