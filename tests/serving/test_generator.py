"""The generator's engine against the library's Llama, on a tiny model. Needs no download and no server."""

import json
import random

import pytest
import torch
from harness import tiny
from transformers import AutoModelForCausalLM, AutoTokenizer

from tonedown.contract.models import generator_request
from tonedown.serving.convert import convert
from tonedown.serving.engines import decoder, generator, int8
from tonedown.serving.engines.prompt import Prompt
from tonedown.serving.load import load_engine
from tonedown.serving.members import Weights

pytestmark = pytest.mark.slow
RNG = random.Random(1)
POSTS = [" ".join(RNG.sample([*RNG.sample(tiny.HARMLESS, size), "idiot"], size + 1)) for size in [2, 3, 4, 5, 6] * 4]
REQUESTS = [generator_request(post, 4) for post in POSTS]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny.generator(tmp_path_factory.mktemp("generator"))


def engine(base, folder, precision="fp32", device="cpu"):
    options = convert("generator", Weights(model=str(base)), folder)
    (folder / "engine.json").write_text(json.dumps(options | {"kind": "generator", "precision": precision}))
    return load_engine(folder, device)


@pytest.mark.parametrize("batches", [(8, 1), (12, 6)], ids=["a cache each", "shared caches"])
def test_probabilities_and_the_greedy_rewrite_are_the_librarys(base, tmp_path, monkeypatch, batches):
    monkeypatch.setitem(generator._BATCHES, "cpu", batches)
    monkeypatch.setattr(decoder, "_SPARE_SLOTS", 1)  # so that the cache has to grow
    library = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(base)
    prompt, answers = Prompt(tokenizer.backend_tokenizer), engine(base, tmp_path).run(REQUESTS)
    for post, answer in zip(POSTS, answers, strict=True):
        question = prompt.opening + prompt.question(post)
        first = library(torch.tensor([question])).logits[0, -1].softmax(0)
        assert answer["refusals"] == pytest.approx({k: first[t].item() for k, t in prompt.refusals.items()}, abs=1e-4)
        question.append(prompt.arrow)
        for rewrite, score in answer["rewrites"].items():
            tokens = [*prompt.answer(rewrite), 0]
            scores = library(torch.tensor([question + tokens[:-1]])).logits[0, len(question) - 1 :].log_softmax(1)
            given_a_rewrite = scores[range(len(tokens)), tokens].sum()
            assert score == pytest.approx(given_a_rewrite.item(), abs=0.01)
        greedy = library.generate(torch.tensor([question]), max_new_tokens=30, pad_token_id=0)[0, len(question) : -1]
        assert tokenizer.decode(greedy).strip() in [*answer["rewrites"], post, ""]  # a copy and nothing are no rewrites
    assert sum(bool(answer["rewrites"]) for answer in answers) > len(POSTS) / 2
    assert max(len(answer["rewrites"]) for answer in answers) >= 3


def test_sure_refusal_and_a_request_for_none_get_no_rewrite(base, tmp_path):
    hate, unasked = engine(base, tmp_path).run(
        [generator_request("they are vermin", 4), generator_request(POSTS[0], 0)]
    )
    assert hate["refusals"]["hate"] > 0.99 > 0.05 > unasked["refusals"]["hate"]
    assert hate["rewrites"] == unasked["rewrites"] == {}


@pytest.mark.parametrize(
    ("precision", "device"),
    [
        ("bf16", "cpu"),
        pytest.param("int8", "cpu", marks=pytest.mark.skipif(not int8.available(), reason="needs AVX2")),
        pytest.param("fp32", "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
    ],
)
def test_lower_precision_writes_the_same_whatever_the_batch_mates(base, tmp_path, precision, device):
    def best(answers):
        return [next(iter(answer["rewrites"]), None) for answer in answers]

    exact, inexact = best(engine(base, tmp_path).run(REQUESTS)), engine(base, tmp_path, precision, device)
    together, alone = best(inexact.run(REQUESTS)), best(inexact.run([request])[0] for request in REQUESTS)
    for other in (exact, alone):  # so small a model leaves a few near ties
        assert sum(a == b is not None for a, b in zip(together, other, strict=True)) >= 16


def test_post_that_overflows_gets_no_answer_and_spoils_none_that_share_its_cache(base, tmp_path, monkeypatch):
    monkeypatch.setitem(generator._BATCHES, "cpu", (12, 6))
    sound, broken = engine(base, tmp_path), engine(base, tmp_path)
    (token,) = set(sound._prompt.answer("vermin")) - {t for post in POSTS for t in sound._prompt.question(post)}
    broken.decoder._embeddings = broken.decoder._embeddings.index_fill(0, torch.tensor([token]), torch.inf)
    failed, *others = broken.run([generator_request("they are vermin", 4), *REQUESTS[:5]])
    assert failed is None
    assert [list(answer["rewrites"]) for answer in others] == [list(a["rewrites"]) for a in sound.run(REQUESTS[:5])]
