"""Look up in Kafka what the database does not keep: verdicts on allowed posts, and texts that verdicts leave out."""

import asyncio
import contextlib
from collections.abc import Collection

from tonedown.adapters.kafka.follow import batches
from tonedown.config.settings import Settings
from tonedown.contract.errors import BadRecord
from tonedown.contract.records import Record
from tonedown.desk.store import Store
from tonedown.formats.posts import PostReader
from tonedown.history import stored

_Found = list[tuple[stored.Message, Record]]
_PAST_THE_END = 2**62


def _matching(records: list[Record], field: str, names: Collection[str]) -> _Found:
    holding = stored.unescaped_part(*names)
    parsed = ((stored.parse(r.value, stored.VERDICT), r) for r in records if r.value and holding in r.value)
    return [(verdict, record) for verdict, record in parsed if verdict and verdict[field] in names]


async def _scan(settings: Settings, field: str, names: Collection[str], keys: Collection[bytes] = ()) -> _Found:
    found: _Found = []
    if names:
        async for records in batches(settings, settings.moderated_topic, keys=keys):
            found += await asyncio.to_thread(_matching, records, field, names)
    return found


async def verdicts_of(settings: Settings, post_ids: set[str]) -> list[Record]:
    """Return every verdict on the posts. Where a post's id is its key, only one partition is read for it."""
    found = await _scan(settings, "id", post_ids, [name.encode() for name in post_ids])
    keyed = {verdict["id"] for verdict, record in found if record.key == verdict["id"].encode()}
    return [record for _, record in found + await _scan(settings, "id", post_ids - keyed)]


async def resolve_rulings(store: Store, settings: Settings) -> bool:
    """Find the posts of some pending rulings, and let those count. Return whether there were any."""
    if not (pending := await asyncio.to_thread(store.pending)):
        return False
    named = await _scan(settings, "verdict_id", {r.verdict_id for r in pending if r.verdict_id and not r.post_id})
    post_of = {verdict["verdict_id"]: verdict["id"] for verdict, _ in named}
    pending = [ruling._replace(post_id=ruling.post_id or post_of.get(ruling.verdict_id)) for ruling in pending]
    post_ids = {ruling.post_id for ruling in pending if ruling.post_id}
    await asyncio.to_thread(store.watch, post_ids)
    records = [record for _, record in named] + await verdicts_of(settings, post_ids)
    await asyncio.to_thread(store.add_looked_up, records, pending)
    return True


async def texts_from_input(settings: Settings, verdict: stored.Message) -> dict[str | None, str]:
    """Return the post's texts from its own record, or nothing if that is gone or cannot be read."""
    topic, partition, offset, timestamp = stored.source_of(verdict)
    if topic != settings.topic:
        return {}
    reader = batches(settings, topic, earlier=lambda number, _: offset if number == partition else _PAST_THE_END)
    async with contextlib.aclosing(reader):
        for record in (await anext(reader, []))[:1]:
            if (record.offset, record.timestamp) == (offset, timestamp):
                with contextlib.suppress(BadRecord):
                    return (await asyncio.to_thread(PostReader(settings).read, record)).texts
    return {}
