"""Decide stored verdicts again under another policy, from their signals and, for terms and rules, their texts."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping
from functools import cache

from tonedown.app.policy.matcher import Matcher
from tonedown.app.show import Tables
from tonedown.config.settings import Settings
from tonedown.contract.categories import BLOCK, DECISIONS, QUOTATION
from tonedown.detect.decide import Assessment, decide
from tonedown.detect.rule import OF_A_RULE
from tonedown.detect.rules import Rules
from tonedown.history import stored
from tonedown.history.select import Selection

_NEED_THE_MEMBERS = ("allow", "markup")


def _is_of_the_text(signal: str) -> bool:
    return signal == BLOCK or signal.startswith(OF_A_RULE)


@cache
def _match_alike(before: Rules, after: Rules) -> bool:
    """Return whether the two find the same terms and rules in any text, whatever they then do with them."""
    left_out = {"rules": {"__all__": {"action", "threshold"}}}
    old, new = (rules.policy.model_dump(include={"block", "rules"}, exclude=left_out) for rules in (before, after))
    return old == new and before.policy.active_rules.keys() == after.policy.active_rules.keys()


def _with_matches(field: stored.Message, found: Assessment) -> None:
    """Put the new signals of terms and rules in place of the stored ones."""

    def merged(old: Mapping[str, float], new: Mapping[str, float]) -> dict[str, float]:
        kept = {name: value for name, value in old.items() if not _is_of_the_text(name)}
        return kept | {name: value for name, value in new.items() if _is_of_the_text(name)}

    field["signals"] = merged(field["signals"], found.signals)
    if field.get("own_signals") is not None or found.own_signals is not None:
        own = (
            field["own_signals"]
            if field.get("own_signals") is not None
            else (field["categories"] or {}) | field["signals"]
        )
        field["own_signals"] = merged(own, found.own_signals or {})


async def _matched_again(
    settings: Settings, current: Rules, new: Rules, selection: Selection, counts: Counter[str]
) -> AsyncIterator[stored.Message]:
    """Yield each selected verdict once, with the signals of the new policy's terms and rules."""
    async with contextlib.aclosing(Matcher(settings)) as matcher:
        async for verdicts in stored.selected(settings, selection):
            asked = defaultdict[Rules, list[tuple[stored.Message, str]]](list)
            for verdict in verdicts:
                before, after = (rules.of_channel(verdict.get("channel")) for rules in (current, new))
                if verdict["policy"] == current.version and _match_alike(before, after):
                    continue
                if after.policy.block or after.policy.active_rules or any(map(_is_of_the_text, verdict["signals"])):
                    texts, others = stored.texts_of(verdict, settings), verdict.get("other_fields", {})
                    counts["no text"] += not texts
                    asked[after] += [(others.get(name, verdict), text) for name, text in texts.items()]
            for rules, fields in asked.items():
                for (field, _), found in zip(fields, await matcher.assess([t for _, t in fields], rules), strict=True):
                    _with_matches(field, found)
            for verdict in verdicts:
                yield verdict


def _decide_field(field: stored.Message, rules: Rules) -> Assessment:
    return decide((field["categories"] or {}) | field["signals"], rules, field.get("own_signals"))


def decide_again(verdict: stored.Message, rules: Rules) -> Assessment:
    """Return the assessment of the verdict's severest field under these rules."""
    fields = (_decide_field(field, rules) for field in (verdict, *verdict.get("other_fields", {}).values()))
    return max(fields, key=lambda assessment: DECISIONS.index(assessment.decision))


def _not_tried(current: Rules, new: Rules, counts: Counter[str]) -> list[str]:
    """Return a sentence for each change that the stored signals cannot simulate."""
    limits = []
    for channel in [None, *sorted({*current.policy.channels, *new.policy.channels})]:
        before, after = (rules.of_channel(channel).policy for rules in (current, new))
        for key in _NEED_THE_MEMBERS:
            inherited = channel and getattr(current.policy, key) != getattr(new.policy, key)
            if getattr(before, key) != getattr(after, key) and not inherited:
                name = f"channels.{channel}.{key}" if channel else key
                limits.append(f"{name} changes, which needs the text and the models")
        counted = {name: limit.seconds for name, limit in before.behaviour.limits.items()}
        uncounted = (name for name, limit in after.behaviour.limits.items() if counted.get(name) != limit.seconds)
        limits += [f"behaviour.{name} is new or has another window, so its counts are not stored" for name in uncounted]
    if counts["no text"]:
        limits.append(f"{counts['no text']} verdicts do not hold their text, which terms and rules need")
    if unknown := counts["unknown own words"]:
        limits.append(f"{unknown} of the changed posts quote someone, and their own words need the models")
    return list(dict.fromkeys(limits))


async def changes(settings: Settings, current: Rules, new: Rules, selection: Selection, examples: int) -> Tables:
    counts = Counter[str]()
    by_channel, by_category, by_rule = (Counter[tuple[str, ...]]() for _ in range(3))
    shown: defaultdict[tuple[str, str], list[dict[str, object]]] = defaultdict(list)
    async for verdict in _matched_again(settings, current, new, selection, counts):
        before, channel = verdict["decision"], verdict.get("channel")
        assessment = decide_again(verdict, new.of_channel(channel))
        counts["verdicts"] += 1
        if (after := assessment.decision) == before:
            continue
        if QUOTATION in verdict["signals"] and verdict["own_signals"] is None:
            counts["unknown own words"] += 1
        names = list(dict.fromkeys([*assessment.triggered, *verdict["triggered"]])) or ["-"]
        by_channel[channel or "-", before, after] += 1
        by_rule[assessment.rule or verdict["rule"] or "-", before, after] += 1
        by_category.update((name, before, after) for name in names)
        if len(shown[before, after]) < examples:
            about = {"id": verdict["id"], "channel": channel, "rule": assessment.rule, "category": ", ".join(names)}
            text = (stored.text_of(verdict, settings) or "")[:200]
            shown[before, after].append({"from": before, "to": after, **about, "text": text})

    def rows(name: str, counted: Counter[tuple[str, ...]]) -> list[dict[str, object]]:
        return [{name: value, "from": old, "to": to, "posts": n} for (value, old, to), n in counted.most_common()]

    return {
        "summary": [{"verdicts": counts["verdicts"], "would change": by_channel.total()}],
        "by channel": rows("channel", by_channel),
        "by category": rows("category", by_category),
        "by rule": rows("rule", by_rule),
        "examples": [row for change in shown.values() for row in change],
        "not tried": [{"because": limit} for limit in _not_tried(current, new, counts)],
    }
