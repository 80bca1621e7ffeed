"""An author's earlier flags that no moderator has overturned."""

import struct
from collections.abc import Collection, Mapping, Sequence

from tonedown.behaviour.log import Event, EventLog, Lookup, Ruling, hashed
from tonedown.behaviour.sighting import Sighting
from tonedown.contract.categories import STRIKES
from tonedown.contract.feedback import Feedback

_DETAIL = struct.Struct(">8sq")  # the verdict, and the post's offset
_KEPT = 50  # more than any limit needs, since some may be overturned


def ruling_of(feedback: Feedback, time: int) -> dict[bytes, Ruling]:
    """Return the feedback's decision, if it has one, under the name of the verdict or the post that it is about."""
    if not feedback.decision or feedback.advisory or not (feedback.verdict_id or feedback.id):
        return {}
    name = hashed("verdict", feedback.verdict_id) if feedback.verdict_id else hashed("post", feedback.id or "")
    return {name: Ruling(time, feedback.decision == "flag")}


def _stands(flag: Event, rulings: Mapping[bytes, Ruling]) -> bool:
    """Return whether the latest ruling upholds a flag. One on the post does not pass to a later edit of it."""
    on_post, on_verdict = rulings.get(flag.post), rulings.get(_DETAIL.unpack_from(flag.detail)[0])
    known = [ruling for ruling in (on_post if on_post and on_post.time >= flag.time else None, on_verdict) if ruling]
    return not known or max(known).upheld


def _before(seen: Sighting, flags: Collection[Event]) -> list[Event]:
    if not (limit := seen.rules.policy.behaviour.strikes):
        return []
    start, end = (seen.time - 1000 * limit.seconds, 0), (seen.time, seen.offset)
    others = (flag for flag in flags if flag.post != seen.post)
    return [flag for flag in others if start <= (flag.time, _DETAIL.unpack_from(flag.detail)[1]) < end]


async def count(
    sightings: Sequence[Sighting], flagged: Collection[Sighting], log: EventLog, seconds: int
) -> dict[Sighting, int] | None:
    """Record the flagged posts, and return how many standing flags each post's author had before it."""
    authored = [seen for seen in sightings if seen.author]
    lookups = [
        Lookup(
            STRIKES,
            seconds,
            seen.time,
            [hashed(seen.author or "")],
            seen.event(_DETAIL.pack(seen.verdict, seen.offset)) if seen in flagged else None,
            _KEPT,
        )
        for seen in authored
    ]
    if (found := await log.look_up(lookups)) is None:
        return None
    earlier = {seen: _before(seen, flags) for seen, flags in zip(authored, found, strict=True)}
    every = {flag for flags in earlier.values() for flag in flags}
    names = [name for flag in every for name in (flag.post, _DETAIL.unpack_from(flag.detail)[0])]
    if (rulings := await log.rulings(names)) is None:
        return None
    standing = {flag for flag in every if _stands(flag, rulings)}
    checked = (seen for seen in authored if seen.rules.policy.behaviour.strikes)
    return {seen: len({flag.post for flag in standing.intersection(earlier[seen])}) for seen in checked}
