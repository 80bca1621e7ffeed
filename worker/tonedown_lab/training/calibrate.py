"""Fit each member's temperature and class biases on dev data, and write the members file."""

import asyncio
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import tomli_w
import torch

from tonedown.contract.categories import CLASSES
from tonedown.contract.settings import Settings
from tonedown.serving.members import FILE_NAME, Member, MembersFile, Weights
from tonedown.serving.offline import Offline
from tonedown_lab.corpora.example import Example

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


def fitted(member: Member, scores: torch.Tensor, examples: Sequence[Example]) -> Member:
    """`scores` are the member's own, under its present calibration. Each corpus weighs the same."""
    sizes = Counter(example.corpus for example in examples)
    weights = torch.tensor([len(examples) / len(sizes) / sizes[example.corpus] for example in examples])
    ruled_out = torch.tensor([[name not in example.classes for name in CLASSES] for example in examples])
    change = torch.zeros(1 + len(CLASSES), requires_grad=True)  # the log of a scale, then a shift for each class
    optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = scores.clamp_min(1e-6).log() * change[0].exp() + change[1:]
        each = logits.logsumexp(dim=1) - logits.masked_fill(ruled_out, -torch.inf).logsumexp(dim=1)
        total = ((weights * each).sum() + _PRIOR * change.square().sum()) / len(examples)
        total.backward()
        return total

    optimizer.step(loss)
    scale, shifts = change[0].exp().item(), change[1:].tolist()
    bias = [round(old * scale + shift, 3) for old, shift in zip(member.bias or [0.0] * 3, shifts, strict=True)]
    return member.model_copy(update={"temperature": round(member.temperature / scale, 3), "bias": bias})


def calibrate(
    file: MembersFile, names: Sequence[str], dev: Sequence[Example], folder: Path, settings: Settings
) -> None:
    """Scores come from the served engine. Only the members in `names` change."""
    write(file, folder)
    with tempfile.TemporaryDirectory() as scratch:
        trial = settings.model_copy(
            update={"members": folder, "model_dir": Path(scratch), "cascade": False, "policy": None}
        )
        judgements = asyncio.run(Offline(trial, rewrites=False).detector.judge([example.text for example in dev]))
    scored = [
        (example, judgement.members) for example, judgement in zip(dev, judgements, strict=True) if judgement.members
    ]
    for index, member in enumerate(file.member):
        if member.name in names and scored:
            scores = torch.tensor([[members[member.name][name] for name in CLASSES] for _, members in scored])
            file.member[index] = fitted(member, scores, [example for example, _ in scored])
    write(file, folder)
