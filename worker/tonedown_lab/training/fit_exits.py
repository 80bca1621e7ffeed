"""Fit the English members' early exits to the members' own answers, so that it takes no label."""

import random
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from tonedown.contract.models import HOME
from tonedown.contract.policy import Policy
from tonedown.detect.decide import decide
from tonedown.detect.scores import WindowScores, averaged
from tonedown.serving.engines.classifier import Classifier
from tonedown.serving.engines.exits import MOST_TOKENS, Probe
from tonedown.text.windows import windows
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import loop, mix

_SHARES = (3 / 12, 5 / 12, 7 / 12, 9 / 12)  # of a member's layers, before each exit
_MIXED, _EVERYDAY, _FOREIGN, _DEV = 20_000, 10_000, 3_000, 6_000  # texts
_JOINED, _PART = 0.15, 75  # the share that is added by joining two texts, and the most characters of each
_BATCH, _DROPPED = 64, 0.2  # texts, and the share of columns that a step does not see
# A text should go on if the members give it this much: a little under what triggers, is reviewed, or refuses a rewrite.
_NEAR = {"hate": 0.3, "insult": 0.45, "profanity": 0.15, "threat": 0.1, "sexual": 0.28, "self_harm": 0.1, "spam": 0.17}
_NEAR_ABUSE = 0.42
_DOUBTS_WEIGHT = 3  # beside the guess at the logits
_MOST_LOST = 0.005  # of the dev texts in which the members find something


class Reading(NamedTuple):
    """What a member made of some texts."""

    rows: dict[int, list[Tensor]]  # at each exit, each text's
    logits: Tensor


class Texts(NamedTuple):
    english: list[str]
    foreign: list[str]  # taught never to stop
    dev: list[str]


def with_joined(texts: list[str], rng: random.Random) -> list[str]:
    """Without these, a probe overlooks a harmful sentence beside a harmless one."""
    short = [text for text in texts if len(text) <= _PART]
    return texts + [" ".join(rng.sample(short, 2)) for _ in range(int(_JOINED * len(texts)))]


def texts_of(pool: Sequence[Example], rng: random.Random) -> Texts:
    def cut(examples: Sequence[Example], count: int) -> list[str]:
        drawn = rng.sample(examples, min(count, len(examples)))
        return list(dict.fromkeys(rng.choice(windows(text)) for e in drawn if (text := e.cleaned)))

    train = [example for example in pool if example.split == "train"]
    mixed = mix.epoch(train, rng)
    everyday = [mix.augment(e, rng) for e in train if e.corpus == "goemotions"]
    return Texts(
        with_joined(cut([e for e in mixed if e.language == HOME], _MIXED) + cut(everyday, _EVERYDAY), rng),
        cut([e for e in mixed if e.language != HOME], _FOREIGN),
        with_joined(cut([e for e in pool if e.split == "dev" and e.language == HOME and len(e.text) < 300], _DEV), rng),
    )


@torch.no_grad()
def read(engine: Classifier, texts: Sequence[str]) -> Reading:
    (encoder, head), tokens = engine.parts, engine.tokens(texts)
    layers = engine.config["num_hidden_layers"]
    depths = sorted({round(share * layers) for share in _SHARES} - {0, layers})
    rows: dict[int, dict[int, Tensor]] = {depth: {} for depth in depths}
    logits: dict[int, Tensor] = {}
    for batch in tqdm([*engine.batches(tokens)], desc=engine.folder.parent.name, leave=False):
        states: Sequence[Tensor] = encoder.embedded([tokens[index] for index in batch])
        for start, stop in pairwise([0, *depths]):
            states = encoder.advanced(states, start, stop).split([*map(len, states)])
            rows[stop] |= zip(batch, (text.half() for text in states), strict=True)
        logits |= zip(batch, head(encoder.advanced(states, depths[-1], None)), strict=True)
    order = range(len(texts))
    return Reading({n: [rows[n][i] for i in order] for n in depths}, torch.stack([logits[i] for i in order]))


def _together(engines: Sequence[Classifier], logits: Sequence[Tensor]) -> list[WindowScores]:
    columns = [engine.answers(given) for engine, given in zip(engines, logits, strict=True)]
    return [averaged({str(place): answer for place, answer in enumerate(row)}) for row in zip(*columns, strict=True)]


def _doubts(scored: Sequence[WindowScores]) -> Tensor:
    """A half where a score reaches what counts as near."""
    rows = [[1 - s["scores"]["neutral"], *(s["categories"].get(name, 0) for name in _NEAR)] for s in scored]
    nearness = torch.tensor(rows).logit(1e-6) - torch.tensor([_NEAR_ABUSE, *_NEAR.values()]).logit()
    return (2 * nearness.amax(dim=1)).sigmoid()


def _fit(rows: Sequence[Tensor], logits: Tensor, doubts: Tensor, epochs: float, rate: float) -> Probe:
    rng = random.Random(torch.manual_seed(0).initial_seed())
    spread, middle = torch.std_mean(torch.cat([*rows[:1_000]]).float(), dim=0)  # a few columns dwarf the rest
    probe, order = Probe(len(middle), logits.shape[1]), range(len(rows))
    probe.answer.bias.data[:-1] = logits.mean(dim=0)
    batches = [batch for _ in range(int(epochs + 1)) for batch in loop.by_length(order, lambda _: 0, _BATCH, rng)]
    batches = batches[: max(1, round(epochs * len(rows) / _BATCH))]
    optimizer = torch.optim.AdamW(probe.parameters(), rate, weight_decay=0.1, fused=True)
    for step, batch in enumerate(tqdm(batches, desc="exit", leave=False)):
        optimizer.param_groups[0]["lr"] = rate * loop.rate((step + 0.5) / len(batches))
        texts = [rows[index] for index in batch]
        kept = (torch.rand(len(middle)) > _DROPPED) / (1 - _DROPPED)
        said = probe(torch.cat(texts).float().sub_(middle).mul_(kept / spread), [*map(len, texts)])
        misses = functional.smooth_l1_loss(said[:, :-1], logits[batch], reduction="none").mean(dim=1)
        loss = _DOUBTS_WEIGHT * functional.binary_cross_entropy_with_logits(said[:, -1], doubts[batch]) + misses.mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    probe.token.weight.data /= spread
    probe.token.bias.data -= probe.token.weight.data @ middle
    return probe.half().float().requires_grad_(False)


def _said(probes: dict[int, Probe], reading: Reading) -> list[Tensor]:
    said = [torch.cat([probe(text, [len(text)]) for text in reading.rows[depth]]) for depth, probe in probes.items()]
    for guess, rows in zip(said, reading.rows.values(), strict=True):
        guess[[len(text) > MOST_TOKENS for text in rows], -1] = torch.inf
    return said


def _stopped_at(bar: float, said: Sequence[Tensor], logits: Tensor) -> Tensor:
    """A member's logits, if a text stops at the first exit whose doubt is under the bar."""
    for guess in reversed(said):
        logits = torch.where(guess[:, -1:] < bar, guess[:, :-1], logits)
    return logits


def _highest_bar(engines: Sequence[Classifier], said: Sequence[list[Tensor]], dev: Sequence[Reading]) -> float:
    policy = Policy()

    def found(logits: Sequence[Tensor]) -> list[bool]:
        rulings = (decide(s["scores"], s["categories"], policy) for s in _together(engines, logits))
        return [bool(ruling.triggered) or ruling.decision != "allow" for ruling in rulings]

    whole = found([reading.logits for reading in dev])
    for bar in (-tenths / 10 for tenths in range(60)):
        early = found([_stopped_at(bar, one, reading.logits) for one, reading in zip(said, dev, strict=True)])
        if sum(a and not b for a, b in zip(whole, early, strict=True)) <= _MOST_LOST * sum(whole):
            break
    return bar


def fit_exits(members: dict[Path, Classifier], texts: Texts, epochs: float, rate: float) -> None:
    """`members` has the file to write for each."""
    engines, (english, foreign, dev_texts) = [*members.values()], texts
    readings = [read(e, english + (foreign if e.options["languages"] != [HOME] else [])) for e in engines]
    doubts = _doubts(_together(engines, [reading.logits[: len(english)] for reading in readings]))
    doubts = torch.cat([doubts, torch.ones(len(foreign))])
    fitted = [{n: _fit(rows, one.logits, doubts, epochs, rate) for n, rows in one.rows.items()} for one in readings]
    dev = [read(engine, dev_texts) for engine in engines]
    bar = _highest_bar(engines, [*map(_said, fitted, dev)], dev)
    for path, probes in zip(members, fitted, strict=True):
        for probe in probes.values():
            probe.answer.bias[-1] -= bar
        weights = torch.nn.ModuleDict({str(depth): probe for depth, probe in probes.items()}).half().state_dict()
        save_file(weights, path)
