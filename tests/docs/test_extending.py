"""The worked examples of docs/extending.md: each is one file and one line."""

import pytest
from harness.contract import ROOT
from harness.scripted import moderated

from tonedown.contract.settings import Settings
from tonedown.formats import posts
from tonedown.pipeline.moderate import Pipeline
from tonedown.rewrite import strategies


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


async def test_new_strategy_makes_suggestions(monkeypatch):
    monkeypatch.setitem(strategies._BUILT_IN, "soften", "soften:STRATEGY")
    _, rewrite = await moderated(Pipeline(Settings(strategies="soften")), b'{"text": "The build broke, idiot."}')
    assert (rewrite["strategy"], rewrite["suggestion"]) == ("soften", "The build broke, friend.")


async def test_new_format_is_read_in_the_stream(broker, monkeypatch):
    monkeypatch.setitem(posts.FORMATS, "form", "form_fields:FormFields")
    broker.produce(b"body=tea", b"id=7&text=you+idiot")
    broker.worker(input_format="form")
    (verdict,) = await broker.messages("moderated", 1)
    assert (verdict["id"], verdict["decision"], verdict["post"]) == ("7", "flag", {"id": "7", "text": "you idiot"})
    assert dict(broker.topics["posts.dead"][0].headers)["tonedown.error"] == b"missing_text"
