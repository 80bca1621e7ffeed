"""Verdicts for the desk without any model, and the example receiver of its webhook."""

import base64
import sys

import sqlalchemy

from harness.contract import ROOT
from tonedown.app.local.child import HOST, Child, free_port, listening

SECRET = "whsec_" + base64.b64encode(b"a secret for the tests alone....").decode()
RULES = {"flag": "insult", "review": "scam", "allow": None}


def verdict(name, decision, offset=0, text=None, rule=None, time=1_000, **more):
    """A post's versions differ in `offset`."""
    rule = rule or RULES[decision]
    return {
        "schema": 1,
        "verdict_id": f"{name[:40]}@{offset}",
        "id": name,
        "moderated_at": "2026-12-27T11:17:37.176Z",
        "source": {"topic": "posts", "partition": 0, "offset": offset, "timestamp": time + offset},
        "decision": decision,
        "rule": rule,
        "fired": [{"name": rule, "action": decision, "score": 0.9, "threshold": 0.5}] if rule else [],
        "capped_by": None,
        "label": "neutral",
        "reasons": [],
        "scores": {"neutral": 0.9, "offensive": 0.1, "hate": 0.0},
        "members": {},
        "categories": {},
        "triggered": [rule] if rule else [],
        "signals": {},
        "model": "m",
        "policy": "p",
        "post": {"id": name, "text": text or f"version {offset} of {name}"},
    } | more


def dump(url):
    """All that a database holds. Of SQLite, that is its files' bytes, with their free pages."""
    parsed = sqlalchemy.make_url(url)
    if parsed.drivername == "sqlite":
        return b"".join(file.read_bytes() for file in (ROOT / parsed.database).parent.glob("*.sqlite*"))
    engine, tables = sqlalchemy.create_engine(url), sqlalchemy.MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        return repr([connection.execute(table.select()).all() for table in tables.sorted_tables]).encode()


class Receiver(Child):
    def __init__(self, folder):
        port = free_port()
        command = [sys.executable, ROOT / "examples/receiver.py", str(port)]
        self.settings = {"webhook_url": f"http://{HOST}:{port}/hook?token=hush", "webhook_secret": SECRET}
        super().__init__("receiver", command, folder, lambda: listening(port), {"TONEDOWN_WEBHOOK_SECRET": SECRET})

    def history(self):
        """What it has done with each post, in order."""
        done = {}
        for action, _, name in (line.partition(" ") for line in self.log.read_text().splitlines()):
            if action in ("hidden", "shown", "deleted"):
                done.setdefault(name.strip("'"), []).append(action)
        return done

    def states(self):
        return {name: actions[-1] for name, actions in self.history().items()}
