"""The agents' logic, on the broker in memory."""

import asyncio
import json
import random

import pytest
from harness.contract import fits
from harness.memory import eventually

from tonedown.app.history import dead_letters
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal

RUDE = "the build broke again, you idiot"
GROUP = "tonedown-classify"


def errors(broker):
    return [dict(letter.headers)["tonedown.error"].decode() for letter in broker.topics["posts.dead"]]


async def test_every_kind_of_post_gets_messages_that_fit_the_schemas(broker):
    broker.produce(RUDE, "lovely tea", "they are vermin", " ", "poison", key=b"ann", headers=[("trace", b"1")])
    broker.worker()
    broker.worker("rewrite")
    verdicts, rewrites = await broker.messages("moderated", 5), await broker.messages("rewrites", 2)
    assert [verdict["decision"] for verdict in verdicts] == ["flag", "allow", "flag", "allow", "review"]
    assert [rewrite["suggestion"] for rewrite in rewrites] == ["the build broke again", None]
    assert errors(broker) == ["model_error"]
    for name, messages in (
        ("verdict", verdicts),
        ("rewrite", rewrites),
        ("flagged", await broker.messages("flagged", 2)),
    ):
        for message in messages:
            fits(message, name)
    assert {(r.key, r.headers[0]) for records in broker.topics.values() for r in records} == {(b"ann", ("trace", b"1"))}


async def test_tombstone_follows_its_verdict_and_its_rewrite(broker):
    broker.produce(RUDE, None, key=b"k")
    broker.worker()
    broker.worker("rewrite")
    for suffix in ("moderated", "rewrites"):
        assert [message is None for message in await broker.messages(suffix, 2)] == [False, True]


@pytest.mark.parametrize(("settings", "reason"), [({}, None), ({"rewrite_max_age": 3_600}, "expired")])
async def test_old_post_expires_only_if_an_age_is_set_and_what_is_no_verdict_is_dead(broker, settings, reason):
    broker.produce(RUDE)
    broker.worker()
    (flagged,) = await broker.messages("flagged", 1)
    old, timeless = (flagged | {"moderated_at": time} for time in ("2020-01-01T00:00:00Z", "yesterday"))
    broker.produce(old, timeless, b"junk", to="posts.flagged")
    broker.worker("rewrite", **settings)
    assert [rewrite["reason"] for rewrite in await broker.messages("rewrites", 2)] == [None, reason]
    assert errors(broker) == ["not_a_verdict"] * 2


@pytest.mark.parametrize(("choice", "letters"), [("dead", ["missing_text"]), ("skip", [])])
async def test_record_with_no_text_is_dead_or_skipped_and_committed(broker, choice, letters):
    broker.produce({"liked": 1}, "tea")
    broker.worker(on_missing_text=choice)
    assert len(await broker.messages("moderated", 1)) == 1 and errors(broker) == letters
    await broker.stop_workers()
    assert broker.committed[GROUP] == 2


async def test_unscorable_posts_of_one_author_keep_their_ids_and_get_one_review_each(broker, monkeypatch):
    async def follow(_, topic, *start, **options):
        for record in broker.topics[topic]:
            yield record

    async def replay():
        records = [record async for record in dead_letters.Replay(Settings(), dead_letters.Wanted()).records()]
        for record in records:
            broker.write(record.topic, record.value, record.key, record.headers)
        await eventually(lambda: broker.committed[GROUP] == len(broker.topics["posts"]))
        return len(records)

    monkeypatch.setattr(dead_letters, "follow", follow)
    monkeypatch.setattr(dead_letters.stored, "optional_records", broker.batches)
    monkeypatch.setattr(dead_letters, "batches", broker.batches)
    deep, large = (
        b'{"text": "tea", "x": %s, "id": "%%s"}' % x for x in (b"[" * 200 + b"]" * 200, b'"%s"' % (b"a" * 900))
    )
    broker.produce(b'{"id": "u1", "text": "\xff"}', deep % b"u2", large % b"u3", b"\xff", b"\xfe", key=b"ann")
    broker.produce(rb'{"id": "u4", "text": "you idiot \ud83d"}', key=b"ann")
    broker.worker(max_record_bytes=800)
    verdicts = [(verdict["id"], verdict["decision"]) for verdict in await broker.messages("moderated", 6)]
    assert verdicts == [*((name, "review") for name in ("u1", "u2", "u3", "ann", "ann")), ("u4", "flag")]
    assert await replay() == 5 and len(errors(broker)) == 10 and len(broker.topics["posts.moderated"]) == 6
    await broker.stop_workers()
    broker.worker()
    assert await replay() == 5
    (mended,) = (await broker.messages("moderated", 7))[6:]
    assert (mended["id"], mended["decision"], broker.topics["posts.moderated"][6].headers) == ("u3", "allow", [])


async def test_quick_batch_waits_for_a_slow_one_before_it(broker):
    broker.produce("slow tea", "quick tea")
    broker.worker(batch_size=1)
    await eventually(lambda: "quick tea" in broker.models.answered)
    await asyncio.sleep(0.05)
    assert not broker.topics["posts.moderated"]
    broker.models.hurry.set()
    assert [verdict["post"]["text"] for verdict in await broker.messages("moderated", 2)] == ["slow tea", "quick tea"]


async def test_backlog_stays_in_the_broker_while_the_batches_in_hand_wait(broker):
    broker.produce("slow tea", *(f"tea {number}" for number in range(50)))
    broker.worker(batch_size=1, batches_in_flight=3)
    await eventually(lambda: "tea 1" in broker.models.answered)
    await asyncio.sleep(0.05)
    assert set(broker.models.answered) == {"tea 0", "tea 1"} and await broker.consumers[0].position(None) < 10


async def test_no_verdict_or_commit_comes_before_the_flagged_post_is_confirmed(broker):
    broker.refusing.add("posts.flagged")
    broker.produce(RUDE)
    broker.worker()
    await eventually(lambda: broker.refusals > 1)
    await broker.stop_workers()
    assert not broker.topics["posts.moderated"] and broker.committed[GROUP] == 0
    broker.refusing.clear()
    broker.worker()
    assert len(await broker.messages("moderated", 1)) == len(broker.topics["posts.flagged"]) == 1


async def test_posts_wait_for_triton_and_none_is_guessed(broker):
    broker.models.up = False
    broker.produce(RUDE)
    broker.worker()
    await asyncio.sleep(0.2)
    assert not broker.topics["posts.moderated"] and not errors(broker)
    broker.models.up = True
    assert (await broker.messages("moderated", 1))[0]["decision"] == "flag"


async def test_rebalance_commits_what_is_finished_and_reads_the_rest_again(broker):
    broker.produce("tea", "slow tea", "more tea")
    broker.worker(batch_size=1)
    await eventually(lambda: "more tea" in broker.models.answered and broker.topics["posts.moderated"])
    await broker.consumers[0].rebalance()
    assert broker.committed[GROUP] == 1
    broker.models.hurry.set()
    assert [verdict["source"]["offset"] for verdict in await broker.messages("moderated", 3)] == [0, 1, 2]


LONG = "slow " + "tea " * 600


async def test_short_posts_pass_a_long_one_unless_they_share_its_key_and_no_commit_passes_it(broker):
    broker.produce("first", key=b"ann")
    broker.produce(LONG, "third", None, key=b"ann")
    broker.produce(*["other"] * 10, key=b"bob")
    broker.worker(batch_size=2)
    assert [verdict["source"]["offset"] for verdict in await broker.messages("moderated", 11)] == [0, *range(4, 14)]
    await broker.consumers[0].rebalance()
    assert broker.committed[GROUP] == 1
    broker.models.hurry.set()
    await eventually(lambda: broker.committed[GROUP] == 14)
    anns = [record.value for record in broker.topics["posts.moderated"] if record.key == b"ann"]
    assert [value and json.loads(value)["source"]["offset"] for value in anns] == [0, 1, 2, None]


async def test_long_post_waits_for_an_earlier_short_one(broker):
    broker.produce("slow", "tea " * 600, key=b"ann")
    broker.worker()
    await eventually(lambda: broker.models.answered)
    await asyncio.sleep(0.05)
    broker.models.hurry.set()
    assert [verdict["source"]["offset"] for verdict in await broker.messages("moderated", 2)] == [0, 1]


async def test_work_for_one_post_is_bounded(broker):
    broker.produce("".join(random.Random(0).choices("🙄😂🤔😇🙃😬", k=2_000)))
    broker.worker(max_text_chars=2_000)
    assert (await broker.messages("moderated", 1))[0]["reasons"] == ["unscorable"]
    assert errors(broker) == ["text_too_long"] and not broker.models.answered


@pytest.mark.parametrize("choice", ["dead", "skip"])
async def test_misspelt_field_is_loud_and_names_the_fields_seen(broker, caplog, choice):
    broker.produce(*[{"post": {"body": "secret", "a secret key": "a"}, "n": 1}] * 3)
    broker.worker(on_missing_text=choice, batch_size=1)
    await eventually(lambda: broker.committed[GROUP] == 3)
    (line,) = (record.message for record in caplog.records if record.levelname == "ERROR")
    assert "has post.body; check TONEDOWN_TEXT_FIELD" in line and "secret" not in line


@pytest.mark.parametrize(
    ("record", "cause"), [({"body": "tea"}, "has body; check TONEDOWN_TEXT_FIELD"), (b"tea", "TONEDOWN_INPUT_FORMAT")]
)
async def test_topic_that_the_settings_do_not_fit_stops_the_worker_with_nothing_committed(broker, record, cause):
    broker.produce(*[record] * 30)
    broker.worker(batch_size=1)
    await asyncio.wait([broker.workers[0][1]], timeout=20)
    with pytest.raises(Fatal, match=cause):
        await broker.stop_workers()
    assert broker.committed[GROUP] == 0 and not broker.topics["posts.dead"]


@pytest.mark.parametrize("settings", [{}, {"max_dead_share": 1}])
async def test_burst_from_one_bad_producer_stops_no_worker_even_at_its_start(broker, settings):
    broker.produce(*[{"body": "tea"}] * 300, *["tea"] * (not settings), *[{"body": "tea"}] * 300)
    broker.worker(**settings)
    await eventually(lambda: len(broker.topics["posts.dead"]) == 600)
    assert len(broker.topics["posts.moderated"]) == (not settings)


async def test_oversized_records_alone_stop_no_worker(broker):
    broker.produce(*["lovely tea"] * 30)
    broker.worker(max_record_bytes=10)
    assert {verdict["decision"] for verdict in await broker.messages("moderated", 30)} == {"review"}


async def test_batch_that_is_full_of_bytes_waits_for_no_more_records(broker):
    broker.produce("tea " * 50)
    broker.worker(batch_bytes=100, batch_wait_ms=600_000)
    assert len(await broker.messages("moderated", 1)) == 1


async def test_too_many_dead_letters_stop_the_worker_with_nothing_committed(broker):
    broker.produce("tea", *[{"txet": "tea"}] * 19)
    broker.worker(max_dead_share=0.5)
    await asyncio.wait([broker.workers[0][1]], timeout=20)
    with pytest.raises(Fatal, match="19 of the last 20 records are dead"):
        await broker.stop_workers()
    assert broker.committed[GROUP] == 0 and not broker.topics["posts.dead"]
