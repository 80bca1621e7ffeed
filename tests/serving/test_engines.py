"""Our forward pass against the library's, on randomly initialised models. Needs no download and no server."""

import sys

import pytest
import torch
from harness.shapes import random_member, random_tagger, texts
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification

from tonedown.serving.engines import int8, packing
from tonedown.serving.load import load_engine

pytestmark = pytest.mark.slow
AVX2 = pytest.mark.skipif(not int8.available(), reason="needs AVX2")
GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
NARROW = {"hidden_size": 128, "num_attention_heads": 4, "intermediate_size": 256, "num_hidden_layers": 3}


def scores(engine, batch):
    return torch.tensor(
        [[*answer["scores"].values()] if isinstance(answer, dict) else answer for answer in engine.run(batch)]
    )


@pytest.mark.parametrize(
    ("model_type", "precision", "tolerance"),
    [
        ("roberta", "fp32", 1e-5),
        ("bert", "fp32", 1e-5),
        ("electra", "fp32", 1e-5),  # runs through the library
        ("roberta", "bf16", 0.03),
        pytest.param("roberta", "int8 torch", 0.03, marks=AVX2),
        pytest.param("roberta", "int8 openvino", 0.03, marks=AVX2),
        pytest.param("bert", "int8 openvino", 0.03, marks=AVX2),
        *(pytest.param(name, "fp16", 0.01, marks=GPU) for name in ("roberta", "bert", "electra")),
    ],
)
def test_engine_matches_the_library_whatever_the_batch_mates(tmp_path, model_type, precision, tolerance, monkeypatch):
    precision, _, cpu_engine = precision.partition(" ")
    monkeypatch.setenv("TONEDOWN_CPU_ENGINE", cpu_engine)
    device, count = ("cuda:0", 600) if precision == "fp16" else ("cpu", 40)  # too many for a CUDA graph
    engine, batch = load_engine(random_member(tmp_path, model_type, NARROW, precision), device), texts(count)
    library = AutoModelForSequenceClassification.from_pretrained(tmp_path, dtype=torch.float32)
    with torch.no_grad():
        wanted = torch.cat([library(torch.tensor([row])).logits.softmax(dim=1) for row in engine.tokens(batch)])
    together, alone = scores(engine, batch), torch.cat([scores(engine, [text]) for text in batch])
    assert (wanted.amax(dim=0) - wanted.amin(dim=0)).max() > 0.15  # or any engine would pass
    assert (together - wanted).abs().max() < tolerance
    assert (together - alone).abs().max() < min(tolerance, 0.02)


@AVX2
@pytest.mark.parametrize("bits", {7, int8.weight_bits()})
def test_openvino_gives_every_tokens_state_as_torch_does_and_reports_nothing(tmp_path, monkeypatch, bits):
    monkeypatch.setattr(int8, "weight_bits", lambda: bits)
    folder, states, versions = random_member(tmp_path, "roberta", NARROW, "int8"), [], set()
    for name in ("torch", "openvino"):
        monkeypatch.setenv("TONEDOWN_CPU_ENGINE", name)
        engine = load_engine(folder, "cpu")
        states.append(engine.encoder_and_head[0](engine.tokens([*texts(60), "", "w5 " * 600])))
        versions.add(engine.version)
    assert (states[0] - states[1]).abs().mean() < 0.02 * states[0].std() and len(versions) == 2
    assert "openvino" in sys.modules and "openvino_telemetry" not in sys.modules


@AVX2
def test_torch_keeps_to_one_thread_beside_openvino_which_gets_every_core(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEDOWN_CPU_ENGINE", "openvino")
    engine, before = load_engine(random_member(tmp_path, "roberta", NARROW, "int8"), "cpu"), torch.get_num_threads()
    monkeypatch.setattr(engine, "_run", lambda batch: [(torch.get_num_threads(), engine.parts[0]._cores)])
    torch.set_num_threads(2)
    try:
        assert engine.run(["w1"]) == [(1, 2)] and torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(("device", "tolerance"), [("cpu", 1e-4), pytest.param("cuda:0", 0.02, marks=GPU)])
def test_mean_states_are_the_librarys_in_the_texts_order(tmp_path, device, tolerance):
    engine = load_engine(random_member(tmp_path, "bert", NARROW, "fp32"), device)
    library = AutoModelForSequenceClassification.from_pretrained(tmp_path, dtype=torch.float32).base_model
    tokens = engine.tokens([*texts(80), ""])
    with torch.inference_mode():
        wanted = torch.cat([library(torch.tensor([row])).last_hidden_state.mean(dim=1) for row in tokens])
        assert (engine.mean_states(tokens).cpu() - wanted).abs().max() < tolerance


@given(st.lists(st.integers(1, 512), min_size=1, max_size=200), st.integers(1, 8))
def test_packing_places_each_text_once_in_a_row_that_holds_it(lengths, cores):
    rows = [(width, row) for width, own in packing.batches(lengths, cores) for row in own]
    assert sorted(index for _, row in rows for index in row) == [*range(len(lengths))]
    assert all(sum(lengths[index] for index in row) <= width for width, row in rows)


@pytest.mark.parametrize(("texts", "each_core"), [(4, 32), (6, 48), (10, 80), (12, 96)])
def test_packing_shares_a_few_texts_evenly_between_the_cores(texts, each_core):
    assert [width * len(rows) for width, rows in packing.batches([16] * texts, 2)] == [each_core] * 2


def test_precision_is_part_of_the_version(tmp_path):
    built = [random_member(tmp_path / name, "bert", NARROW, name) for name in ("fp32", "bf16")]
    assert len({load_engine(folder, "cpu").version for folder in built}) == 2


def test_tagger_that_an_earlier_release_trained_answers_without_its_second_output(tmp_path):
    engine = load_engine(random_tagger(tmp_path, ["offends", "broken", "keep", "delete"]), "cpu")
    (tags,) = engine.run(["w7 w8 w9"])
    assert len(tags) == 3 and all(tag["edits"].keys() == {"keep", "delete"} for tag in tags)
    assert sum(tags[0]["edits"].values()) == pytest.approx(1, abs=0.01)
