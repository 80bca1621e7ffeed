"""Fit each member's temperature, and a bias for each output, on dev data, and write the members file."""

import asyncio
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import tomli_w
import torch

from tonedown.contract.categories import CLASSES
from tonedown.contract.settings import Settings
from tonedown.detect.ensemble import Ensemble
from tonedown.english import ENGLISH
from tonedown.serving.members import FILE_NAME, Member, MembersFile, Weights, heads_of
from tonedown.serving.offline import Offline
from tonedown.text.windows import windows
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import targets

_PRIOR = 10.0  # in examples: how firmly a small dev split is held to the calibration that a member came with


def write(file: MembersFile, folder: Path) -> None:
    """Adapters inside `folder` are named relative to it, so that the folder can be moved."""

    def entry(weights: Weights) -> dict[str, object]:
        fields = weights.model_dump(mode="json", exclude_defaults=True)
        if weights.adapter and weights.adapter.resolve().is_relative_to(folder.resolve()):
            fields["adapter"] = os.path.relpath(weights.adapter.resolve(), folder.resolve())
        return dict(sorted(fields.items(), key=lambda item: item[0] != "name"))

    tables = [f"[[member]]\n{tomli_w.dumps({k: v for k, v in entry(m).items() if k != 'labels'})}" for m in file.member]
    for index, member in enumerate(file.member):
        tables[index] += f"[member.labels]\n{tomli_w.dumps(member.labels)}" if member.labels else ""
    tables += [tomli_w.dumps({"rewrite": {kind: entry(weights)}}) for kind, weights in file.rewrite.items()]
    (folder / FILE_NAME).write_text("\n".join(tables), encoding="utf-8")


def fitted(member: Member, answers: Sequence[Sequence[Any]], examples: Sequence[Example]) -> Member:
    """`answers` are the member's own, under its present calibration. Each corpus weighs the same."""
    heads = heads_of(member.adapter) if member.adapter else []
    sizes = Counter(example.corpus for example in examples)
    weights = torch.tensor([len(examples) / len(sizes) / sizes[example.corpus] for example in examples])
    wanted = torch.tensor([targets.wanted(example, heads) for example in examples])
    softmax = torch.tensor([answer[: len(CLASSES)] for answer in answers]).clamp_min(1e-6).log()
    logits = torch.cat(
        [softmax, torch.tensor([[answer[-1][h] for h in heads] for answer in answers]).logit(1e-6)], dim=1
    )
    change = torch.zeros(1 + logits.shape[1], requires_grad=True)  # the log of a scale, then a shift for each output
    optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        each = targets.losses(logits * change[0].exp() + change[1:], wanted)
        total = ((weights * each).sum() + _PRIOR * change.square().sum()) / len(examples)
        total.backward()
        return total

    optimizer.step(loss)
    scale, shifts = change[0].exp().item(), change[1:].tolist()
    bias = [round(old * scale + shift, 3) for old, shift in zip_longest(member.bias, shifts, fillvalue=0.0)]
    return member.model_copy(update={"temperature": round(member.temperature / scale, 3), "bias": bias})


def calibrate(
    file: MembersFile, names: Sequence[str], dev: Sequence[Example], folder: Path, settings: Settings
) -> None:
    """Scores come from the served engine, and a long post's from its least neutral window. Only `names` change."""
    write(file, folder)
    cut = {example: windows(cleaned) for example in dev if (cleaned := ENGLISH.clean(example.text))}
    texts = list({window: None for parts in cut.values() for window in parts})
    if not texts:
        return
    with tempfile.TemporaryDirectory() as scratch:
        trial = settings.model_copy(update={"members": folder, "model_dir": Path(scratch), "policy": None})
        ensemble = Ensemble(Offline(trial, rewrites=False).models, ENGLISH)
        found = {text: given for text, given in zip(texts, asyncio.run(ensemble.answers(texts)), strict=True) if given}
    scored = [example for example, parts in cut.items() if all(part in found for part in parts)]
    for index, member in enumerate(file.member):
        if member.name in names and scored:
            answers = [min((found[w][member.name] for w in cut[e]), key=lambda answer: answer[0]) for e in scored]
            file.member[index] = fitted(member, answers, scored)
    write(file, folder)
