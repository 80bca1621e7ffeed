"""Count a period's verdicts, rewrites and feedback. Memory grows by 20 bytes a verdict, and with held posts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from heapq import nsmallest

from tonedown.app.history.headline import Figures, Rulings, Waiting, compared, share
from tonedown.app.show import Tables
from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES, DECISIONS
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.history import stored
from tonedown.history.feedback import FeedbackIndex, Matched, Matches
from tonedown.history.select import Selection
from tonedown.history.urgency import needs_a_moderator

_MAX_CHANNELS, _MAX_NAMED, _TOP_AUTHORS = 1_000, 100, 20
_NO_CHANNEL, _OTHERS = "-", "(others)"
_BY_THE_HOUR = timedelta(days=2)
_Counts = defaultdict[str, Counter[str]]


def _by_decision(name: str, counted: Iterable[tuple[str, Counter[str]]]) -> list[dict[str, object]]:
    return [
        {name: value, "posts": n.total(), **{decision: n[decision] for decision in DECISIONS}} for value, n in counted
    ]


def _largest_first(counts: _Counts) -> list[tuple[str, Counter[str]]]:
    return sorted(counts.items(), key=lambda item: (-item[1].total(), item[0]))


class Report:
    def __init__(self, rules: Rules, selection: Selection) -> None:
        self._rules, self._selection, self._ambiguous = rules, selection, Counter[str | None]()
        self._records, self._rewritten = stored.Seen(), stored.Seen()
        self._channels: dict[str, str] = {}  # each one's first spelling, by its name in lower case
        self._verdicts = Counter[tuple[str, str, str, str, tuple[str, ...]]]()
        self._versions: dict[tuple[str, str], list[str]] = {}
        self._by_version, self._rulings = Counter[tuple[str, str]](), Rulings()
        self._sums: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
        self._flagged, self._outcomes, self._answers = stored.Seen(), Counter[str](), Counter[str]()
        self._by_rule: _Counts = defaultdict(Counter)
        self._by_author: _Counts = defaultdict(Counter)  # held posts alone, since most authors have none

    def add_verdicts(self, verdicts: Iterable[stored.Message]) -> None:
        """Count each selected record once, by the first of its verdicts."""
        for verdict in verdicts:
            if not self._selection.takes(verdict) or not self._records.is_new(stored.source_of(verdict)):
                continue
            time, decision = verdict["moderated_at"], verdict["decision"]
            channel = verdict.get("channel") or _NO_CHANNEL
            if len(self._channels) < _MAX_CHANNELS:
                self._channels.setdefault(channel.casefold(), channel)
            channel = self._channels.get(channel.casefold(), _OTHERS)
            triggered = tuple(verdict["triggered"])
            self._verdicts[time[:13], decision, channel, verdict.get("language") or "-", triggered] += 1
            version = verdict["model"], verdict["policy"]
            self._by_version[version] += 1
            times = self._versions.setdefault(version, [time, time])
            times[:] = min(times[0], time), max(times[1], time)
            sums = self._sums[time[:13]]
            for name, score in (verdict["categories"] or {}).items():
                total = sums[name]
                total[0] += score
                total[1] += 1
            self._rulings.reviews.add_verdict(verdict, decision == "review")
            if verdict["rule"]:
                self._by_rule[verdict["rule"]][decision] += 1
            if decision != "allow" and (author := verdict.get("author")):
                self._by_author[author][decision] += 1
            if decision == "flag":
                self._flagged.is_new(stored.source_of(verdict))

    def add_rewrites(self, rewrites: Iterable[stored.Message]) -> None:
        """Count the first rewrite of each flagged record that was added."""
        for rewrite in rewrites:
            if self._rewritten.is_new(source := stored.source_of(rewrite)) and not self._flagged.is_new(source):
                self._outcomes[rewrite.get("reason") or "suggested"] += 1

    def _counted(self, matched: Matched) -> list[stored.Message]:
        selected = filter(self._selection.takes, reversed(matched.verdicts))
        return list({stored.source_of(verdict): verdict for verdict in selected}.values())

    def add_feedback(self, matches: Matches) -> None:
        for matched in matches.rulings:
            if ruling := matched.feedback.decision:
                for verdict in self._counted(matched):
                    self._rulings.add_ruling(matched, verdict)
                    if verdict["decision"] == "flag" != ruling and verdict.get("author") in self._by_author:
                        self._by_author[verdict["author"]]["overturned"] += 1
        self._answers.update(str(matched.feedback.rewrite) for matched in matches.answers if self._counted(matched))
        self._ambiguous.update(matched.feedback.id for matched in matches.ambiguous if self._counted(matched))

    def _drift(self, digits: int) -> list[dict[str, object]]:
        sums, counts = (defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float)) for _ in range(2))
        for hour, by_name in self._sums.items():
            for name, (total, count) in by_name.items():
                sums[hour[:digits]][name] += total
                counts[hour[:digits]][name] += count
        names = [name for name in CATEGORIES if any(name in known for known in counts.values())]
        return [{"period": p, **{n: share(sums[p][n], counts[p][n]) for n in names}} for p in sorted(counts)]

    def _top_authors(self) -> list[dict[str, object]]:
        """Return the authors with the most standing flags, and among equals the most reviews."""
        top = nsmallest(
            _TOP_AUTHORS,
            self._by_author.items(),
            key=lambda a: (a[1]["overturned"] - a[1]["flag"], -a[1]["review"], a[0]),
        )
        return [{"author": name, **{kind: n[kind] for kind in ("flag", "overturned", "review")}} for name, n in top]

    def figures(self) -> Figures:
        decisions = Counter[str]()
        for (_, decision, *_), count in self._verdicts.items():
            decisions[decision] += count
        return self._rulings.figures(decisions)

    def tables(self, before: Figures | None, waiting: Waiting) -> Tables:
        hours = sorted(datetime.fromisoformat(hour) for hour in self._sums)
        digits = 13 if hours and hours[-1] - hours[0] <= _BY_THE_HOUR else 10
        by: defaultdict[str, _Counts] = defaultdict(lambda: defaultdict(Counter))
        for (hour, decision, channel, language, triggered), count in self._verdicts.items():
            named = [("all", ""), ("period", hour[:digits]), ("channel", channel), ("language", language)]
            for kind, value in [*named, *(("category", name) for name in triggered)]:
                by[kind][value][decision] += count
        totals, rulings, answers = by["all"][""], self._rulings, self._answers
        seen = {decision: rulings.ruled_on(decision) for decision in DECISIONS}
        overturned, missed = rulings.overturned, rulings.counts["allow", "flag"]
        return {
            "headline": compared(self.figures(), before),
            "oldest waiting": waiting.oldest(),
            "summary": [{"posts": totals.total(), **{decision: totals[decision] for decision in DECISIONS}}],
            "over time": _by_decision("period", sorted(by["period"].items())),
            **{
                f"by {kind}": _by_decision(kind, _largest_first(by[kind]))
                for kind in ("category", "channel", "language")
            },
            "by deciding rule": _by_decision("rule", _largest_first(self._by_rule)),
            "top authors": self._top_authors(),
            "channels that the policy does not name": [
                {"channel": name, "posts": posts.total()}
                for name, posts in _largest_first(by["channel"])
                if name not in (_NO_CHANNEL, _OTHERS) and self._rules.lacks_channel(name)
            ],
            "review queue": [{"sent": totals["review"], "ruled on": seen["review"], "waiting": len(rulings.reviews)}],
            "flags": [{"ruled on": seen["flag"], "overturned": overturned, "share": share(overturned, seen["flag"])}],
            "misses": [{"allowed, then ruled on": seen["allow"], "removed": missed}],
            "ambiguous feedback": [{"id": name, "messages": n} for name, n in self._ambiguous.most_common(_MAX_NAMED)],
            "suggestions": [
                {"made": self._outcomes["suggested"], "refused": self._outcomes.total() - self._outcomes["suggested"]}
                | {answer: answers[answer] for answer in ("accepted", "edited", "rejected")}
                | {"share accepted": share(answers["accepted"], answers.total())}
            ],
            "mean scores": self._drift(digits),
            "versions": [
                {
                    "model": model,
                    "policy": policy,
                    "posts": self._by_version[model, policy],
                    "first": first,
                    "last": last,
                }
                for (model, policy), (first, last) in sorted(self._versions.items(), key=lambda item: item[1])
            ],
        }


def _period_before(selection: Selection) -> Selection | None:
    if not (since := selection.since):
        return None
    length = min((selection.until or datetime.now(UTC)) - since, since - datetime.min.replace(tzinfo=UTC))
    return replace(selection, since=since - length, until=since)


async def build(settings: Settings, selection: Selection) -> Tables:
    """Read the verdicts from their start if there is feedback, since earlier versions tell what a ruling is about."""
    rules, earlier = Rules.load(settings.policy, ENGLISH), _period_before(selection)
    report, *before = reports = [Report(rules, period) for period in (selection, earlier) if period]
    waiting, of_any_age = Waiting(), replace(selection, since=None)
    index, erased = await FeedbackIndex.load(settings), await stored.erasures(settings)
    async for batch in stored.verdicts(
        settings, erased, None if index.needs_verdicts else (earlier or selection).since
    ):
        index.add(batch)
        for verdict in filter(of_any_age.takes, batch):
            waiting.add_verdict(verdict, needs_a_moderator(verdict))
        for counted in reports:
            counted.add_verdicts(batch)
    async for batch in stored.rewrites(settings, erased, selection.since):
        report.add_rewrites(batch)
    matches = index.match(erased)
    for counted in reports:
        counted.add_feedback(matches)
    for matched in (matched for matched in matches.rulings if not matched.feedback.advisory):
        waiting.add_ruling(matched)
    return report.tables(before[0].figures() if before else None, waiting)
