"""Erase posts, and keep what is erased out of any topic that a command shows."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection

from tonedown.adapters.kafka import groups, topics
from tonedown.adapters.kafka.produce import produce
from tonedown.app.history import dead_letters
from tonedown.config.settings import Settings
from tonedown.contract.digest import digest
from tonedown.contract.erasure import Erasure
from tonedown.contract.feedback import read_feedback
from tonedown.contract.records import Outgoing, Record
from tonedown.formats.posts import PostReader
from tonedown.history import stored
from tonedown.history.erasures import Erasures, key_subject
from tonedown.history.feedback import FeedbackIndex

_DESK_SECONDS = 30


async def _erasures_for(settings: Settings, ids: Collection[str], authors: Collection[str]) -> list[Erasure]:
    """Return an erasure for each post too that an author has in the verdicts, since feedback names no author."""
    verdict_ids, keys = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    by_text = (await FeedbackIndex.load(settings)).keys_without_ids
    holding = stored.unescaped_part(*ids, *authors)
    async for batch in stored.verdicts(settings, Erasures(), holding=holding):
        for verdict in (verdict for verdict in batch if verdict["id"] in ids or verdict.get("author") in authors):
            verdict_ids[verdict["id"]].append(verdict["verdict_id"])
            keys[verdict["id"]] += by_text.intersection(map(digest, stored.texts_of(verdict, settings).values()))
    posts = [Erasure(id=name, verdict_ids=verdict_ids[name], feedback_keys=keys[name]) for name in {*ids, *verdict_ids}]
    return [*posts, *(Erasure(author=author) for author in authors)]


async def _desk_has_caught_up(settings: Settings) -> bool:
    """Wait until a running desk has read every erasure. Return False if there is none, or if it takes too long."""
    deadline = time.monotonic() + _DESK_SECONDS
    while (desk := await groups.of_group(settings, settings.desk_group, settings.erasures_topic)).workers:
        if not desk.lag or time.monotonic() > deadline:
            return not desk.lag
        await asyncio.sleep(0.25)
    return False


async def _erase_at_the_desk(settings: Settings) -> str:
    """Wait for a running desk to apply the erasures, or else apply them to its database. Return what happened."""
    if await _desk_has_caught_up(settings):
        return "The desk has deleted them from its database."
    if not (settings.desk_db or settings.desk_file.exists()):
        return "No desk answers. If you have one, it deletes them from its database when it next runs."
    from tonedown.desk.database import Database
    from tonedown.desk.store import Store

    with contextlib.closing(Database(settings)) as database:
        database.migrate()
        store = Store(database, settings)
        async for batch in stored.records(settings, settings.erasures_topic):
            store.add_erasures(batch)
    return "They are deleted from the desk's database."


async def erase(settings: Settings, ids: Collection[str], authors: Collection[str]) -> list[str]:
    """Record the erasures in Kafka, and return lines that say what is gone and what is left."""
    await topics.require(settings, settings.compacted_topics)
    erasures = await _erasures_for(settings, ids, authors)
    await produce(settings, [erasure.as_record(settings.erasures_topic) for erasure in erasures])
    # The desk may have forgotten a post that is older than its verdicts, and that post's outcome is kept for good.
    forgotten = (erasure.id.encode() for erasure in erasures if erasure.id and not erasure.verdict_ids)
    await produce(settings, [Outgoing(settings.outcomes_topic, key, None, (), 0) for key in forgotten])
    found = sum(bool(erasure.verdict_ids) for erasure in erasures)
    lines = [f"Erased {found} post(s) that have a verdict, and any that still waits for one. No command shows them."]
    if authors and not found:
        lines.append("No verdict names that author: check the name, and that the workers had TONEDOWN_AUTHOR_FIELD.")
    lines += [await _erase_at_the_desk(settings), "Kafka keeps the bytes until they expire:"]
    for topic, expiry in (await topics.expiries(settings, settings.text_topics)).items():
        when = f"by {expiry:%Y-%m-%d %H:%M} UTC" if expiry else "at no known time, so delete them yourself"
        lines.append(f"  {topic}: {when}")
    return lines


async def is_erased_in(settings: Settings, topic: str) -> Callable[[Record], bool]:
    """Return a test for the records of any topic. One that is none of ours is read as the input is."""
    erased, reader = await stored.erasures(settings), PostReader(settings)
    if not erased.cutoffs or topic in (settings.erasures_topic, settings.outcomes_topic):
        return lambda _: False
    if topic == settings.feedback_topic:
        async for _ in stored.verdicts(settings, erased):  # they tell which posts a tombstone's key stands for
            pass
        return lambda record: any(erased.cover_feedback(*timed) for timed in read_feedback([record]))

    def is_erased(record: Record) -> bool:
        if message := stored.parse(record.value, stored.ABOUT_A_POST):
            return erased.cover(message, key_subject(record.key))
        return dead_letters.is_erased(record, erased, reader)

    return is_erased
