"""The check that is meant for a GPU, run on the CPU."""

import sys
from types import SimpleNamespace

import pytest
import torch
from harness.shapes import finish, random_member, random_tagger, texts
from transformers import AutoConfig

from tonedown.app import selfcheck
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.serving import device, members
from tonedown.serving.engines import int8
from tonedown.serving.selfcheck import agreement, bases

SHAPE = {"hidden_size": 128, "num_attention_heads": 4, "intermediate_size": 256, "num_hidden_layers": 3}
SIZES = ("model_type", "vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
pytestmark = pytest.mark.slow


def test_stand_ins_have_the_shapes_of_the_shipped_bases():
    file = members.read(None)
    for weights in [*file.member, *file.others.values()]:
        real = AutoConfig.from_pretrained(weights.model, revision=weights.revision)
        ours = AutoConfig.for_model(**bases.SHAPES[weights.model])
        assert [getattr(ours, name) for name in SIZES] == [getattr(real, name) for name in SIZES]


@pytest.mark.skipif(not int8.available(), reason="needs AVX2")
@pytest.mark.parametrize("kind", ["member", "tagger", "similarity"])
def test_engine_with_wrong_products_fails(tmp_path, monkeypatch, kind):
    folder = random_tagger(tmp_path) if kind == "tagger" else random_member(tmp_path, "bert", SHAPE, "int8")
    folder, rounded = folder if kind == "member" else finish(folder, kind, "int8"), int8.rounded
    assert agreement.compare(folder, "cpu", texts(20))["right"]
    monkeypatch.setattr(int8, "rounded", lambda weight, factors: rounded(weight.flip(0), factors))
    assert not agreement.compare(folder, "cpu", texts(20))["right"]


def test_doctor_checks_a_card_until_it_has_passed_once(tmp_path, monkeypatch):
    results = [["generator"], []]
    monkeypatch.setattr(selfcheck, "shutil", SimpleNamespace(which=lambda _: sys.executable))
    monkeypatch.setattr(selfcheck, "run", lambda *_, timed: ({}, results.pop(0)))
    monkeypatch.setattr(device, "choose", lambda: "cuda:0")
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "a card")
    with pytest.raises(Fatal, match="differ from the CPU: generator"):
        selfcheck.on_a_new_gpu(Settings(cache_dir=tmp_path))
    assert all("agrees" in selfcheck.on_a_new_gpu(Settings(cache_dir=tmp_path)) for _ in range(2))
