"""Put together what the page shows of a post."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection

from tonedown.config.settings import Settings
from tonedown.contract.messages import timestamp_text
from tonedown.desk import queries
from tonedown.desk.posts import facts_of
from tonedown.desk.state import Facts
from tonedown.detect.rules import Rules
from tonedown.history import stored, words
from tonedown.history.urgency import ORDINARY, fired_in_any_field

Card = dict[str, Any]
_EDITED = {"name": "", "score": None, "description": "It is a slight edit of a version that a moderator removed."}


def handle(row: Any) -> Card:
    """Return what the page needs of a post to rule on it."""
    outcome = orjson.loads(row.body)["outcome"]
    return {"revision": row.revision, **{name: outcome[name] for name in ("id", "verdict_id", "decision")}}


def _pieces(text: str, spans: Iterable[words.Marked]) -> list[str]:
    """Cut the text into pieces of which every second one is marked."""
    edges = [0]
    for start, end, _ in sorted(spans):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(end, edges[-1])
        else:
            edges += start, end
    return [text[start:end] for start, end in zip(edges, [*edges[1:], len(text)], strict=True)]


def fields(
    verdict: stored.Message, texts: Mapping[str | None, str], rewrite: stored.Message | None, rules: Rules
) -> list[Card]:
    """Return each of the post's texts, with its marks and its suggestion."""
    rewrites = {one.get("field"): one for one in ([rewrite, *rewrite.get("others", ())] if rewrite else ())}
    shown = []
    for field, text in ({field: one["text"] for field, one in rewrites.items()} | dict(texts)).items():
        scores, own = verdict.get("other_fields", {}).get(field, verdict), rewrites.get(field)
        spans = words.marked(text, scores, own, rules.of_channel(verdict.get("channel")))
        shown.append({"field": field, "pieces": _pieces(text, spans), "suggestion": own and own.get("suggestion")})
    return shown


def of_verdict(verdict: stored.Message, rewrite: stored.Message | None, rules: Rules, settings: Settings) -> Card:
    fired = {rule["name"]: rule for rule in fired_in_any_field(verdict)}
    return {
        **{
            name: verdict.get(name)
            for name in ("id", "verdict_id", "decision", "author", "channel", "thread", "capped_by")
        },
        "revision": 0,
        "state": "allowed",
        "posted_at": verdict["moderated_at"],
        "fields": fields(verdict, stored.texts_of(verdict, settings), rewrite, rules),
        "rules": [rule | {"description": rules.description(name)} for name, rule in fired.items()],
    }


def current(row: Any, facts: Facts) -> tuple[stored.Message | None, stored.Message | None]:
    """Return the verdict and the rewrite that the post's row is about."""
    name = orjson.loads(row.body)["outcome"]["verdict_id"]
    verdict, rewrite = (next((m for m in kind if m["verdict_id"] == name), None) for kind in facts[:2])
    return verdict, rewrite


def cards(connection: Connection, rows: Sequence[Any], rules: Rules, settings: Settings) -> list[Card]:
    facts = facts_of(connection, [row.post for row in rows])
    records, shown = queries.records_of(connection, {row.author for row in rows if row.author}), []
    for row in rows:
        body, (verdict, rewrite) = orjson.loads(row.body), current(row, facts[row.post])
        card = of_verdict(verdict, rewrite, rules, settings) if verdict else {"fields": [], "rules": []}
        card |= handle(row) | {"state": row.state, "urgent": row.urgency < ORDINARY}
        if verdict and verdict["decision"] != card["decision"] and not body["ruling"]:
            card["rules"].append(_EDITED)
        card |= {"posted_at": timestamp_text(row.since / 1000), "record": records.get(row.author)}
        shown.append(card | {"ruling": body["ruling"] and body["ruling"] | {"moderator": body["outcome"]["moderator"]}})
    return shown
