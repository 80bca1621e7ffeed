"""Turn moderators' rulings on rules in plain words into more examples in a copy of the policy file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from tonedown.app.show import Tables
from tonedown.config.community_rule import FEWEST_EXAMPLES, LONGEST_EXAMPLE, MOST_EXAMPLES, same_text
from tonedown.config.policy import Policy
from tonedown.config.settings import Settings
from tonedown.history import stored
from tonedown.history.feedback import Matched, Matches


def _side(name: str, ruling: Matched) -> str | None:
    """Return the list that a ruling puts its post in. One that does not name the rule speaks of it only if it fired."""
    feedback, verdict = ruling.feedback, ruling.verdicts[0] if ruling.verdicts else {}
    if name in (feedback.categories or ()):
        return "breaks"
    if not any(hit["name"] == name for hit in verdict.get("fired", ())):
        return None
    if feedback.categories or feedback.decision == "allow" or (feedback.categories == [] and not feedback.decision):
        return "keeps"
    return "breaks" if feedback.decision == "flag" and verdict["rule"] == name else None


def _ruled(name: str, matches: Matches, settings: Settings) -> Iterator[tuple[str, str]]:
    for ruling in matches.rulings:
        text = ruling.feedback.text or (stored.text_of(ruling.verdicts[0], settings) if ruling.verdicts else None)
        if text and text.strip() and (side := _side(name, ruling)):
            yield side, text.strip()


def _add(table: Any, side: str, text: str) -> str:
    """Put a post in one of a rule's lists, taking it out of the other, and return what became of it."""
    own, other = table[side], table["keeps" if side == "breaks" else "breaks"]
    if same_text(text) in map(same_text, own):
        return "there already"
    places = [at for at, example in enumerate(other) if same_text(example) == same_text(text)]
    too_few = len({same_text(example) for example in other} - {same_text(text)}) < FEWEST_EXAMPLES
    if len(text) > LONGEST_EXAMPLE or too_few or len(own) + len(other) - len(places) >= MOST_EXAMPLES:
        return "past a limit"
    for at in reversed(places):
        del other[at]
    own.add_line(text)
    return f"added to {side}"


def with_rulings(path: Path, matches: Matches, settings: Settings) -> tuple[str, Tables]:
    """Return the file's text with the new examples, and with its comments and layout kept, and a count of them."""
    policy, rows = Policy.load(path), list[dict[str, object]]()
    document: Any = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    for name in (name for name, rule in policy.rules.items() if rule.in_plain_words):
        outcomes = [_add(document["rules"][name], *ruled) for ruled in _ruled(name, matches, settings)]
        kinds = ("added to breaks", "added to keeps", "there already", "past a limit")
        rows.append({"rule": name, **{kind: outcomes.count(kind) for kind in kinds}})
    return tomlkit.dumps(document), {"rulings": rows}
