"""Feedback as people type it, and as earlier producers stored it."""

import contextlib
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from tonedown.adapters.kafka import connect
from tonedown.app.history import corrections
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.formats.files import Row
from tonedown.history import stored
from tonedown.history.feedback import FeedbackIndex

WANTED = [
    {"id": "f2", "decision": "flag", "categories": ["insult", "threat"], "rewrite": "edited"},
    {"id": "p4", "decision": "allow", "categories": []},
]


def read(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return [feedback.model_dump(exclude_none=True) for feedback in corrections.read(tmp_path / name)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,decision,categories,rewrite\nf2, flag, "insult, threat", edited\np4, allow, none, \n'),
        ("a.csv", 'decision, id, categories, rewrite\nflag, f2, "insult, threat", edited\nallow, p4, none, \n'),
        ("a.csv", "id ;decision;categories;rewrite;text\nf2 ;flag ;insult, threat;edited; \n\xa0p4;allow;none;\t;\n"),
        ("a.json", str(WANTED).replace("'", '"')),
    ],
)
def test_spaces_make_no_difference(tmp_path, name, content):
    assert read(tmp_path, name, content) == WANTED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.csv",
            "id,decision,catagories\np1,flag,hate\n",
            "line 2: catagories: no such field; did you mean categories",
        ),
        ("a.jsonl", '{"id": "p1", "verdict": "flag"}', "line 1: verdict: no such field"),
        ("a.csv", "id,decision,Decision\np1,flag,allow\n", 'two columns are named "decision"'),
    ],
)
def test_field_that_would_be_lost_is_named(tmp_path, name, content, cause):
    with pytest.raises(Fatal, match=cause):
        read(tmp_path, name, content)


async def test_stored_feedback_with_an_unknown_field_is_read(monkeypatch):
    async def records(*_):
        yield [Row(1, 0, b'{"id": "p1", "decision": "allow", "ticket": 7}')]

    admin = SimpleNamespace(list_topics=AsyncMock(return_value=["posts.feedback"]))
    monkeypatch.setattr(connect, "admin", lambda _: contextlib.nullcontext(admin))
    monkeypatch.setattr(stored, "records", records)
    (ruling,) = (await FeedbackIndex.load(Settings())).match().rulings
    assert (ruling.feedback.id, ruling.feedback.decision) == ("p1", "allow")
