"""Early exits, on randomly initialised members."""

import asyncio
import shutil

import pytest
import torch
from harness.shapes import finish, random_member, texts
from safetensors.torch import save_file

from tonedown.adapters.triton import Triton
from tonedown.app.local import servers
from tonedown.app.local.child import HOST, free_port
from tonedown.contract.models import EXITS_FILE, IN_FULL
from tonedown.contract.settings import Settings
from tonedown.serving import members, repository
from tonedown.serving.engines.exits import MOST_TOKENS, Probe
from tonedown.serving.load import load_engine
from tonedown_lab.training import fit_exits

pytestmark = pytest.mark.slow
SHAPE = {"hidden_size": 64, "num_attention_heads": 4, "intermediate_size": 128, "num_hidden_layers": 4}


@torch.no_grad()
def test_each_text_gets_the_first_sure_probes_answer_or_else_the_members_whatever_its_mates(tmp_path):
    batch = texts(300)
    whole = load_engine(random_member(tmp_path, "roberta", SHAPE, "fp32"), "cpu")
    wanted, rows = whole.logits(batch), fit_exits.read(whole, batch).rows
    asked = [text + IN_FULL * (number % 5 == 0) for number, text in enumerate(batch)]
    may = torch.tensor([len(rows[1][number]) <= MOST_TOKENS and number % 5 > 0 for number in range(300)])
    probes, going = torch.nn.ModuleDict({"1": Probe(64, 3), "3": Probe(64, 3)}), torch.ones(300, dtype=torch.bool)
    for depth, probe in probes.items():
        said = torch.cat([probe(text, [len(text)]) for text in rows[int(depth)]])
        middling = said[:, -1].sort().values[80:160]
        bar = middling[(gap := middling.diff().argmax()) : gap + 2].mean()  # so that rounding decides no text
        probe.answer.bias[-1] -= bar
        stops = may & going & (said[:, -1] < bar)
        wanted[stops], going = said[stops, :-1], going & ~stops
        assert stops.any() and going.any()
    save_file(probes.state_dict(), tmp_path / EXITS_FILE)
    early = load_engine(tmp_path, "cpu")
    torch.testing.assert_close(early.logits(asked), wanted, atol=2e-3, rtol=0)
    torch.testing.assert_close(torch.cat([early.logits([text]) for text in asked[:20]]), wanted[:20], atol=2e-3, rtol=0)


def test_fitted_exits_stop_harmless_texts_and_keep_the_flags(tmp_path):
    options = {"classes": ["neutral", "offensive", "hate"], "multi_label": False, "languages": ["en"]}
    random_member(tmp_path, "roberta", SHAPE, "fp32")
    every = list(dict.fromkeys(" ".join(text.split()[:2]) for text in texts(3_000)))
    train, dev, fresh = every[:2_000], every[2_000:2_600], every[2_600:]
    logits = load_engine(tmp_path, "cpu").logits(train)
    temperature = logits.std(dim=0).mean().item() / 3
    bias = (torch.tensor([5.0, 0, 0]) - logits.mean(dim=0) / temperature).tolist()
    whole = load_engine(finish(tmp_path, "member", "fp32", temperature=temperature, bias=bias, **options), "cpu")
    fit_exits.fit_exits({tmp_path / EXITS_FILE: whole}, fit_exits.Texts(train, [], dev), 10, 3e-3)
    before, after = (torch.tensor([a[0] for a in e.run(fresh)]) for e in (whole, load_engine(tmp_path, "cpu")))
    flagged = before < 0.5
    assert flagged.sum() > 30 and (after[flagged] < 0.5).float().mean() > 0.97
    assert ((after - before).abs() > 1e-4)[~flagged].float().mean() > 0.2


def test_exits_are_built_in_when_asked_for_unless_their_adapter_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr("tonedown.serving.convert.convert", lambda *_: {})
    weights = shutil.copytree(members.WEIGHTS, tmp_path / "weights")

    def with_exits(**more):
        folder = repository.build(Settings(members=weights, cache_dir=tmp_path, **more), members_only=True)
        return sorted(path.parents[1].name for path in folder.glob(f"*/1/{EXITS_FILE}"))

    assert with_exits(early_exit=True) == ["member-1-light", "member-2-heavy"]
    assert with_exits() == []
    with (weights / "members/light/adapter_model.safetensors").open("ab") as opened:
        opened.write(b" ")
    assert with_exits(early_exit=True) == ["member-2-heavy"]


@pytest.mark.parametrize("early_exit", [False, True])
def test_worker_learns_from_triton_whether_a_member_has_exits(tmp_path, early_exit):
    folder = repository.build(Settings(early_exit=early_exit, languages="en"), members_only=True)
    server = servers.Triton(port := free_port(), folder, tmp_path)

    async def learnt():
        client = Triton(Settings(triton_url=f"{HOST}:{port}"), members_only=True)
        try:
            return (await client.pick()).exits
        finally:
            await client.close()

    try:
        server.wait_ready()
        assert asyncio.run(learnt()) is early_exit
    finally:
        server.stop(0)
