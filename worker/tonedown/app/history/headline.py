"""What a lead reads first: how much was held, how often the model was wrong, and how long posts wait."""

import statistics
import time
from collections import Counter
from heapq import nsmallest

from tonedown.contract.categories import DECISIONS
from tonedown.history.erasures import known_at
from tonedown.history.feedback import Matched
from tonedown.history.stored import Message

Figures = dict[str, float | None]
_MINUTE_MS = 60_000


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Waiting:
    """The posts that have been given to `add_verdict`, and not since ruled on, edited or deleted."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}  # by the post's id

    def __len__(self) -> int:
        return len(self._since)

    def add_verdict(self, verdict: Message, waits: bool) -> None:
        if waits and "erased" not in verdict:
            self._since[verdict["id"]] = max(known_at(verdict), self._since.get(verdict["id"], 0))
        elif verdict["id"] in self._since and known_at(verdict) >= self._since[verdict["id"]]:
            del self._since[verdict["id"]]

    def add_ruling(self, matched: Matched) -> None:
        for verdict in matched.verdicts:
            if matched.feedback.decision in ("allow", "flag") and self._since.get(verdict["id"]) == known_at(verdict):
                del self._since[verdict["id"]]

    def oldest(self) -> list[dict[str, object]]:
        return [
            {"id": name, "minutes": round((1000 * time.time() - since) / _MINUTE_MS), "of all that wait": len(self)}
            for name, since in nsmallest(1, self._since.items(), key=lambda item: item[1])
        ]


class Rulings:
    """Count what moderators made of a period's verdicts."""

    def __init__(self) -> None:
        self.counts = Counter[tuple[str, str]]()  # by the model's decision and the moderator's
        self.reviews = Waiting()
        self._minutes: list[float] = []

    def add_ruling(self, matched: Matched, verdict: Message) -> None:
        self.counts[verdict["decision"], str(matched.feedback.decision)] += 1
        self.reviews.add_ruling(matched)
        if verdict["decision"] == "review" != matched.feedback.decision:
            self._minutes.append(max(matched.timestamp - known_at(verdict), 0) / _MINUTE_MS)

    def ruled_on(self, decision: str) -> int:
        return sum(self.counts[decision, ruling] for ruling in DECISIONS)

    @property
    def overturned(self) -> int:
        return self.ruled_on("flag") - self.counts["flag", "flag"]

    def figures(self, decisions: Counter[str]) -> Figures:
        held = share(decisions["review"] + decisions["flag"], decisions.total())
        return {
            "posts": decisions.total(),
            "share held": held,
            "flags overturned": self.overturned,
            "misses: allowed, then removed": self.counts["allow", "flag"],
            "reviews still waiting": len(self.reviews),
            "minutes to a ruling, median": round(statistics.median(self._minutes)) if self._minutes else None,
            "minutes to a ruling, longest": round(max(self._minutes)) if self._minutes else None,
        }


def compared(now: Figures, before: Figures | None) -> list[dict[str, object]]:
    """Return a row for each figure, beside that of the period before if there is one."""
    rows: list[dict[str, object]] = [{"figure": name, "this period": value} for name, value in now.items()]
    for row, new, old in zip(rows, now.values(), (before or {}).values(), strict=False):
        row |= {"the period before": old, "change": None if new is None or old is None else f"{round(new - old, 3):+}"}
    return rows
