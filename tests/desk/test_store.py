"""What the desk keeps and announces, on a real database and with no broker."""

import contextlib
import json
from functools import partial
from itertools import count
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from harness.contract import ROOT, fits
from harness.desk import SECRET, dump, verdict
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select
from standardwebhooks import Webhook as Signer

from tonedown.config.settings import Settings
from tonedown.contract.erasure import Erasure
from tonedown.contract.errors import Fatal
from tonedown.contract.feedback import Feedback
from tonedown.desk import queries, webhook
from tonedown.desk.database import Database
from tonedown.desk.outbox import Outbox
from tonedown.desk.store import Store
from tonedown.desk.tables import METADATA, OUTBOX, POSTS
from tonedown.formats.files import Row
from tonedown.history.erasures import subject
from tonedown.stream.outputs import tombstone

OFFSETS = count()
LATER = 10**6  # milliseconds, after every post


def record(message, key=None, time=LATER, topic="ours"):
    key = key or message.get("id")
    return Row(0, next(OFFSETS), json.dumps(message).encode(), key and key.encode(), (), topic, 0, time)


def deletion(key, offset):
    forwarded = tombstone(Row(0, offset, None, key.encode(), (), "posts", 0, 1_000 + offset), "ours")
    return Row(0, next(OFFSETS), None, forwarded.key, forwarded.headers, "ours", 0, LATER)


def rewrite(of):
    about = {name: of.get(name) for name in ("id", "verdict_id", "source", "author")}
    example = json.loads((ROOT / "examples/messages/rewrite.json").read_bytes())
    return example | about | {"text": of["post"]["text"]}


@pytest.fixture
def desk(new_database):
    url = new_database()
    with contextlib.closing(database := Database(own := Settings(desk_db=url))):
        database.migrate()

        def announced():
            with database.read() as connection:
                return [json.loads(b) for b in connection.scalars(select(OUTBOX.c.body).order_by(OUTBOX.c.number))]

        def queue(state="waiting", **filters):
            with database.read() as connection:
                return [json.loads(row.body)["outcome"]["id"] for row in queries.queue(connection, state, filters, 99)]

        store = Store(database, own)
        yield SimpleNamespace(
            url=url,
            database=database,
            store=store,
            announced=announced,
            queue=queue,
            judge=lambda *verdicts: store.add_verdicts([*map(record, verdicts)]),
            rule=lambda time=LATER, **fields: store.add_feedback([record(fields, time=time)]),
            erase=lambda **fields: store.add_erasures([record(Erasure(**fields).model_dump())]),
            last=lambda: {o["id"]: None if "deleted" in o else (o["decision"], o["by"]) for o in announced()},
        )


def test_migrations_give_the_tables_and_a_later_release_is_refused(desk):
    desk.database.migrate()
    with desk.database.write() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "tonedown_version"})
        assert compare_metadata(context, METADATA) == []
        connection.exec_driver_sql("UPDATE tonedown_version SET version_num = '99'")
    with pytest.raises(Fatal, match="a later release"):
        desk.database.migrate()


def test_queue_has_reviews_and_urgent_flags_with_a_cry_for_help_first(desk):
    desk.judge(
        verdict("old", "review", 1, channel="Pub"),
        verdict("rude", "flag", 2),
        verdict("new", "review", 3),
        verdict("threat", "flag", 4, rule="threat"),
        verdict("cry", "review", 5, rule="self_harm"),
        verdict("fine", "allow", 6, "a marker of the allowed"),
    )
    assert desk.queue() == ["cry", "threat", "old", "new"] and desk.queue("flagged") == ["rude"]
    assert desk.queue(channel="pub") == ["old"] and desk.queue(rule="threat") == ["threat"]
    assert "fine" not in desk.last() and b"a marker of the allowed" not in dump(desk.url)
    desk.rule(verdict_id="cry@5", decision="allow", moderator="m1")
    assert desk.queue() == ["threat", "old", "new"]
    fits(outcome := desk.announced()[-1], "outcome")
    assert outcome.items() >= {"id": "cry", "by": "moderator", "moderator": "m1", "rule": "self_harm"}.items()


def test_last_outcome_is_the_same_in_whatever_order_and_however_often_the_topics_are_read(desk):
    names = count()

    @settings(max_examples=25, suppress_health_check=[HealthCheck.differing_executors])
    @given(st.permutations([*range(5), *range(5)]), st.sampled_from(["kept", "edited", "erased", "deleted"]))
    def check(order, fate):
        first = verdict(name := f"p{next(names)}", "flag", 1, author=f"of {name}")
        ruled = {"verdict_id": first["verdict_id"], "id": name}
        last = {
            "kept": partial(desk.judge, first),
            "edited": partial(desk.judge, verdict(name, "review", 2)),
            "erased": partial(desk.erase, author=first["author"]),
            "deleted": partial(desk.store.add_verdicts, [deletion(name, 2)]),
        }
        steps = [
            partial(desk.judge, first),
            partial(desk.store.add_rewrites, [record(rewrite(first))]),
            partial(desk.rule, LATER - 2, **ruled, decision="flag", ruling_id=f"{name}-1"),
            partial(desk.rule, LATER - 1, **ruled, decision="allow", ruling_id=f"{name}-2"),
            last[fate],
        ]
        for index in order:
            steps[index]()
        desk.store.add_looked_up([record(first)], desk.store.pending())
        assert desk.last().get(name) == {"kept": ("allow", "moderator"), "edited": ("review", "model")}.get(fate)
        assert (f"version 1 of {name}".encode() in dump(desk.url)) == (fate in ("kept", "edited"))

    check()


def test_ruling_stays_with_its_text_and_every_later_edit_has_an_outcome(desk):
    desk.judge(verdict("p", "flag", 1, "rude"))
    desk.rule(verdict_id="p@1", decision="allow")
    desk.rule(verdict_id="p@1", decision="flag", advisory=True)
    for offset, decision, text in [(2, "flag", "rude"), (3, "flag", "ruder"), (4, "allow", "kind")]:
        desk.judge(verdict("p", decision, offset, text))
    assert [(o["verdict_id"], o["decision"], o["by"]) for o in desk.announced()] == [
        ("p@1", "flag", "model"),
        ("p@1", "allow", "moderator"),
        ("p@2", "allow", "moderator"),
        ("p@3", "flag", "model"),
        ("p@4", "allow", "model"),
    ]


def test_slight_edit_of_a_removed_post_goes_back_to_a_moderator(desk):
    desk.judge(verdict("p", "review", 1, "you know what you did"))
    desk.rule(verdict_id="p@1", decision="flag")
    desk.judge(verdict("p", "allow", 2, "You know what you did."))
    assert desk.last() == {"p": ("review", "model")} and desk.queue() == ["p"]
    desk.judge(verdict("p", "allow", 3, "sorry, wrong thread"))
    assert desk.last() == {"p": ("allow", "model")}


def test_ruling_by_id_alone_counts_only_if_kafka_shows_one_version(desk):
    versions = [verdict("edited", "allow", 1), verdict("edited", "flag", 2), verdict("missed", "allow", 3)]
    desk.judge(*versions[1:])
    for name, decision in [("edited", "allow"), ("missed", "flag"), ("expired", "allow")]:
        desk.rule(id=name, decision=decision)
    assert desk.last() == {"edited": ("flag", "model")}
    desk.store.add_looked_up([*map(record, versions)], desk.store.pending())
    assert desk.last() == {
        "edited": ("flag", "model"),
        "missed": ("flag", "moderator"),
        "expired": ("allow", "moderator"),
    }
    desk.rule(LATER + 1, id="expired", decision="flag", undoes="any")
    desk.store.add_looked_up([], desk.store.pending())
    assert desk.last()["expired"] == ("flag", "moderator") and not desk.store.pending()


def test_undo_gives_the_post_back_to_the_model_however_often_it_is_delivered(desk):
    desk.judge(verdict("p", "review"))
    for _ in range(2):
        desk.rule(verdict_id="p@0", decision="flag", ruling_id="r1")
        desk.rule(verdict_id="p@0", decision="review", ruling_id="r2", undoes="r1")
    assert desk.queue() == ["p"] and [o["by"] for o in desk.announced()] == ["model", "moderator", "model"]


def test_only_the_first_of_two_moderators_gets_a_post(desk):
    desk.judge(verdict("p", "review"), verdict("q", "review"))
    assert desk.store.claim({"p": 1}) == {"p"} and desk.store.claim({"p": 1, "q": 1, "gone": 1}) == {"q"}


def test_tombstone_names_a_key_or_an_id_and_spares_what_comes_after_it(desk):
    keyed = record(verdict("row", "flag", 1, "a secret"), key='{"pk": 7}')
    again = record(verdict("again", "review", 5, "posted anew"))
    desk.store.add_verdicts([keyed, record(verdict("again", "flag", 2, "a secret")), again])
    desk.store.add_rulings({"r": (LATER, Feedback(verdict_id="row@1", decision="flag", note="quotes a secret"))})
    assert b"a secret" in dump(desk.url)
    desk.store.add_verdicts([deletion('{"pk": 7}', 3), deletion("again", 4), deletion("never held", 6)])
    assert desk.last() == {"row": None, "again": ("review", "model")} and b"a secret" not in dump(desk.url)


def test_any_id_or_name_is_stored_and_other_records_are_passed_over(desk):
    odd = "'; DROP TABLE posts; --\0" + "".join(map(chr, range(0x4E00, 0x6E00)))
    junk = [
        Row(0, 0, value) for value in (b"junk", b"[]", b"{}", json.dumps(verdict("p", "flag") | {"id": 7}).encode())
    ]
    wrong = [{"fired": None}, {"moderated_at": "noon"}, {"channel": 7}]
    junk += [record(verdict(f"wrong{n}", "review") | fields) for n, fields in enumerate(wrong)]
    desk.store.add_verdicts([*junk, record(verdict(odd, "review", author=odd, channel=odd))])
    for add in (desk.store.add_rewrites, desk.store.add_feedback, desk.store.add_erasures):
        add(junk)
    assert desk.queue() == desk.queue(author=odd) == [odd]


def test_copies_of_a_raid_are_found_and_other_posts_are_not(desk):
    raid = "join the best server ever made, free gifts for all who come today"
    texts = [
        raid,
        raid.upper() + "!!",
        raid.replace("today", "tonight") + " 17",
        "is this ticket still for sale?",
        "gg",
    ]
    desk.judge(*(verdict(f"p{n}", "review", n, text) for n, text in enumerate(texts)))
    with desk.database.read() as connection:
        found = [queries.copies_of(connection, subject("post", name)) for name in ("p1", "p4")]
    assert [{row.post for row in rows} for rows in found] == [{subject("post", "p0"), subject("post", "p2")}, set()]


def test_post_is_forgotten_after_the_retention_and_keeps_its_outcome(desk):
    desk.judge(verdict("old", "review", text="long ago"), verdict("new", "review"))
    with desk.database.write() as connection:
        connection.execute(POSTS.update().where(POSTS.c.post == subject("post", "old")).values(changed_at=0))
    assert desk.store.expire() and not desk.store.expire()
    assert desk.queue() == ["new"] and b"long ago" not in dump(desk.url) and desk.last()["old"]


async def test_refused_outcome_holds_back_its_own_post_and_no_other(desk, monkeypatch):
    received = []

    async def endpoint(request):
        outcome = Signer(SECRET).verify(await request.read(), dict(request.headers))
        received.append((outcome["verdict_id"], request.headers["webhook-id"]))
        return web.Response(status=500 if len(received) < 4 and outcome["id"] == "stuck" else 204)

    monkeypatch.setattr(webhook, "_backoff", lambda _: 0)
    for offset in (1, 2):
        desk.judge(verdict("stuck", "flag", offset))
    desk.judge(verdict("other", "flag"))
    (application := web.Application()).add_routes([web.post("/", endpoint)])
    async with TestServer(application) as server:
        hooked = Settings(webhook_url=(url := str(server.make_url("/"))), webhook_secret=SECRET)
        await Outbox(desk.database, AsyncMock(), hooked).send()
        hook = webhook.Webhook(desk.database, url, SECRET)
        assert [await hook.send() for _ in range(5)] == [True, False, True, True, False]
        await hook.close()
    assert [name for name, _ in received if name != "other@0"] == ["stuck@1"] * 3 + ["stuck@2"]
    assert len(set(received)) == len({message_id for _, message_id in received}) == 3
