"""Pruning a tiny member, and all that may be done with it afterwards."""

import random

import pytest
import torch
from harness import tiny
from harness.site import tonedown
from safetensors.torch import load_file

from tonedown.config.settings import Settings
from tonedown.contract.categories import CLASSES
from tonedown.serving import convert, members, repository
from tonedown.serving.load import load_engine
from tonedown.serving.pruning import PRUNED_FILE, Block
from tonedown_lab.corpora.example import HATE, NEUTRAL, OFFENSIVE, Example
from tonedown_lab.training import fit, loop, prune

LABELS = {"tea": NEUTRAL, "idiot": OFFENSIVE, "vermin": HATE}


def posts(count, seed):
    rng = random.Random(seed)
    drawn = ((rng.choices(tiny.HARMLESS, k=rng.randint(1, 9)), rng.choice([*LABELS])) for _ in range(count))
    return [Example(" ".join([*words, last]), LABELS[last], "train", "") for words, last in drawn]


def served(adapter):
    file = adapter.with_suffix(".toml")
    file.write_text(f'[[member]]\nname = "one"\nmodel = "base"\nadapter = "{adapter.name}"\n')
    settings = Settings(members=file, model_dir=adapter.with_suffix(".built"), precision="fp32")
    return load_engine(
        repository.build(settings, members_only=True, reader=False) / "member-1-one" / "1", loop.device()
    )


def arithmetic(engine):
    weights = load_file(engine.folder / "model.safetensors")
    return sum(w.numel() for name, w in weights.items() if w.dim() == 2 and (".0." in name or ".1." in name))


def right(engine):
    fresh = posts(100, seed=9)
    answers = engine.run([post.text for post in fresh])
    said = torch.tensor([[answer["scores"][label] for label in CLASSES] for answer in answers]).argmax(dim=1)
    return sum([*LABELS.values()][place] == post.classes for place, post in zip(said, fresh, strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pruning")
    tiny.member(folder / "base", 0, num_hidden_layers=3, num_attention_heads=4, intermediate_size=128)
    recipe, texts = loop.Recipe(str(folder / "base"), None, 2e-3), [post.text for post in posts(800, seed=1)]
    fit.fit(recipe, lambda _: posts(800, seed=0), 1, folder / "whole", ["spam"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prune, "_STEP", 0.3)
        patch.setattr(prune, "_WEIGHED", 5)
        prune.prune(recipe, folder / "whole", served(folder / "whole"), texts, 0.45, folder / "cut")
    return folder


@pytest.mark.slow
def test_pruned_member_is_smaller_and_still_right(folder):
    whole, cut = served(folder / "whole"), served(folder / "cut")
    assert 0.3 < arithmetic(cut) / arithmetic(whole) <= 0.45
    assert right(whole) >= 95 and right(cut) >= 95


@pytest.mark.slow
@torch.no_grad()
def test_engine_runs_a_pruned_member_as_the_library_does(folder):
    engine, texts = served(folder / "cut"), [post.text for post in posts(20, seed=2)]
    model, _ = convert.classifier(members.read(folder / "cut.toml").member[0])
    assert min(layer.attention.self.query.out_features for layer in model.bert.encoder.layer) < 32
    wanted = torch.cat([model.eval()(torch.tensor([ids])).logits for ids in engine.tokens(texts)])
    torch.testing.assert_close(engine.logits(texts), wanted, atol=0.02, rtol=0)


@pytest.mark.slow
def test_pruned_member_is_trained_on_and_stays_pruned(folder):
    recipe = loop.Recipe(str(folder / "base"), None, 1e-4, start=folder / "cut")
    fit.fit(recipe, lambda _: posts(64, seed=3), 1, folder / "tuned", ["spam", "threat"])
    assert (folder / "tuned" / PRUNED_FILE).read_bytes() == (folder / "cut" / PRUNED_FILE).read_bytes()
    assert right(served(folder / "tuned")) >= 95


def test_what_is_worth_least_for_its_cost_goes_but_never_a_whole_block():
    heads, neurons = Block("heads", ["query", "key", "value"], 16), Block("neurons", ["widen"], 1)
    worth = {"heads": torch.tensor([900.0, 2.0, 700.0]), "neurons": torch.tensor([1.0, 9.0] * 32)}
    kept = prune._to_keep([heads, neurons], worth, 128)
    assert kept["heads"].tolist() == [0, 2] and kept["neurons"].tolist() == list(range(1, 64, 2))
    assert [len(units) for units in prune._to_keep([heads, neurons], worth, 1e9).values()] == [1, 32]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--prune", "0.5"], ["tagger", "--prune", "0.5"], ["heavy", "--teacher", "."]])
def test_pruning_anything_but_a_named_member_is_refused(arguments):
    done = tonedown("train", *arguments)
    assert done.returncode and "--prune takes any of" in done.stderr
