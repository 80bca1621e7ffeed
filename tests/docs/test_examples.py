"""The examples run, and the generated docs match the code."""

import contextlib
import json
import os
import re
import runpy
import sqlite3
import subprocess
import sys

import pytest
import yaml
from harness.contract import ROOT, fits
from harness.site import json_lines, tonedown, until, variables

from tonedown.config.policy import Policy
from tonedown.config.settings import Settings
from tonedown.rewrite import diff

EXAMPLES = ROOT / "examples"
RECORDS = {
    "jetstream": [
        {"kind": "commit", "commit": {"collection": "app.bsky.feed.like", "cid": "6", "record": {"subject": {}}}},
        {"kind": "commit", "commit": {"collection": "app.bsky.feed.post", "cid": "7", "record": {"text": "idiot"}}},
    ],
    "debezium": [
        {"payload": {"op": "d", "before": {"id": 6, "body": "tea"}, "after": None}},
        {"payload": {"op": "c", "before": None, "after": {"id": 7, "body": "idiot"}}},
    ],
}


def test_producer_and_reader_store_a_repeated_verdict_once(site, tmp_path):
    environment, database = os.environ | variables(site.settings), tmp_path / "verdicts.db"
    site.worker()
    subprocess.run([sys.executable, EXAMPLES / "produce.py", "p1", "ann", "you idiot"], env=environment, check=True)
    (verdict,) = site.messages("moderated", 1)
    site.produce(verdict, None, verdict | {"verdict_id": "last", "id": "p2"}, to="moderated", key="ann")

    def stored():
        with contextlib.suppress(sqlite3.OperationalError), contextlib.closing(sqlite3.connect(database)) as opened:
            return opened.execute("SELECT post_id, decision FROM verdicts ORDER BY 1").fetchall()

    with subprocess.Popen([sys.executable, EXAMPLES / "read_verdicts.py", database], env=environment) as reader:
        try:
            until(lambda: ("p2", "flag") in (stored() or []))
        finally:
            reader.kill()
    assert stored() == [("p1", "flag"), ("p2", "flag")]


@pytest.mark.parametrize("source", RECORDS)
def test_settings_read_another_systems_records(small, source):
    found = re.findall(r"(?m)^TONEDOWN_(\w+)=(.*)", (EXAMPLES / f"{source}.env").read_text())
    lines = "\n".join(map(json.dumps, RECORDS[source]))
    done = tonedown("check", "-", "--no-rewrite", stdin=lines, **small, **dict(found))
    assert done.returncode == 0 and [(v["id"], v["decision"]) for v in json_lines(done.stdout)] == [("7", "flag")]


def test_example_policy_uses_every_key():
    assert Policy.load(EXAMPLES / "policy.toml").model_fields_set == Policy.model_fields.keys()


def test_generated_docs_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "scripts/generate_docs.py"))["generated"]().items():
        assert path.read_text() == text, "run `make docs`"


def test_asyncapi_names_every_topic_and_schema():
    text = (ROOT / "docs/asyncapi.yaml").read_text()
    assert [channel["address"] for channel in yaml.safe_load(text)["channels"].values()] == Settings().topics
    assert set(re.findall(r"schemas/([\w.-]+)", text)) == {path.name for path in (ROOT / "docs/schemas").iterdir()}


async def test_messages_in_the_manual_are_whole_and_true(broker):
    texts = [(EXAMPLES / f"messages/{name}.json").read_text() for name in ("verdict", "rewrite", "dead-letter")]
    assert all(text in (ROOT / "docs/messages.md").read_text() for text in texts)
    verdict, rewrite, letter = map(json.loads, texts)
    broker.produce("The meeting is at 3, you idiot.", letter["value"].encode(), key=letter["key"].encode())
    broker.worker()
    broker.worker("rewrite")
    for shown, name, suffix in ((verdict, "verdict", "moderated"), (rewrite, "rewrite", "rewrites")):
        fits(shown, name)
        assert list(shown) == list((await broker.messages(suffix, 1))[0])
    assert diff.apply(rewrite["text"], rewrite["edits"]) == rewrite["suggestion"]
    headers = letter["headers"] | {"tonedown.timestamp": str(broker.topics["posts"][1].timestamp)}
    assert {name: value.decode() for name, value in broker.topics["posts.dead"][0].headers} == headers


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*ROOT.glob("*.md"), ROOT / "worker/tonedown/weights/MODEL_CARD.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert target.exists() and anchor in anchors, (page.name, file, anchor)
