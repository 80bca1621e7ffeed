"""Which verdicts a command is about."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from tonedown.contract.categories import Decision

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str) -> datetime:
    """Parse a time ago, such as 7d, or a date or time in ISO 8601, which is UTC if it has no zone."""
    try:
        if ago := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        parsed = datetime.fromisoformat(text.strip())
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("give a time ago, such as 7d, 12h or 30m, or a date, such as 2026-12-01") from None


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    decision: Decision | None = None
    category: str | None = None
    channel: str | None = None
    author: str | None = None
    thread: str | None = None
    rule: str | None = None

    @cached_property
    def _period(self) -> tuple[str, str]:
        """Return the period's bounds in the form of a verdict's time, so that no verdict's has to be parsed."""
        since, until = (t.isoformat(timespec="milliseconds")[:23] if t else "" for t in (self.since, self.until))
        return since, until or "9"

    def takes(self, message: dict[str, Any]) -> bool:
        return (
            ("moderated_at" not in message or self._period[0] <= message["moderated_at"] < self._period[1])
            and self.decision in (None, message.get("decision"))
            and (self.channel is None or self.channel.casefold() == (message.get("channel") or "").casefold())
            and self.author in (None, message.get("author"))
            and self.thread in (None, message.get("thread"))
            and (self.rule is None or any(self.rule == fired["name"] for fired in message.get("fired", ())))
            and (self.category is None or self.category in message.get("triggered", ()))
        )
