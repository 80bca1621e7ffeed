"""Show why a post got its verdict, for an appeal. The verdict holds the rule that decided, so nothing is derived."""

from datetime import datetime, timedelta

from tonedown.app.show import Tables
from tonedown.config.settings import Settings
from tonedown.contract.categories import COPIES, HATE_LABEL, OFFENSIVE_LABEL, STRIKES, TARGETING
from tonedown.contract.errors import Fatal
from tonedown.detect.rules import Rules
from tonedown.history import stored
from tonedown.history.erasures import Erasures
from tonedown.history.feedback import FeedbackIndex, Matches
from tonedown.history.stored import Message
from tonedown.history.words import Marked, marked
from tonedown.text import markup

_CLOCK_SKEW = timedelta(minutes=10)
_CONTEXT = ("channel", "author", "thread", "behaviour_checked")
_FACTS = ("decision", "rule", "capped_by", "id", *_CONTEXT, "field", "language", "moderated_at", "verdict_id")
_AMBIGUOUS = "ambiguous: the post had several versions by then, so send it again with a verdict_id or the text"
_ADVISORY = "advisory: it came without a server's or a moderator's key, so it changed no outcome"
_Rows = list[dict[str, object]]


def _scores(verdict: Message, rules: Rules | None) -> _Rows:
    """List each score with its threshold. One that did not fire is known only if `rules` are the verdict's own."""
    rows = {rule.signal: (rule.threshold, rule.action) for rule in reversed(rules.table if rules else [])}
    fired = {hit.get("signal", hit["name"]): hit for hit in verdict["fired"] if hit["name"] in verdict["triggered"]}
    rows |= {signal: (hit["threshold"], hit["action"]) for signal, hit in fired.items()}
    labels = {name: verdict["signals"][name] for name in (HATE_LABEL, OFFENSIVE_LABEL) if name in verdict["signals"]}
    table: _Rows = []
    for name, score in ((verdict["categories"] or {}) | labels).items():
        threshold, action = rows.get(name, (None, None))
        triggered = name in fired or name in verdict["triggered"]
        table.append({"of": name, "score": score, "threshold": threshold, "triggered": triggered, "action": action})
    return table


def _fired(rule: Message, verdict: Message) -> dict[str, object]:
    """Return a rule that fired, with its signal. A behaviour's count stands in the place of a score."""
    count = verdict["signals"].get(rule["name"]) if rule["name"] in (COPIES, STRIKES, TARGETING) else None
    return rule | {"score": count or rule["score"], "signal": rule.get("signal", rule["name"])}


def _words(text: str, verdict: Message, rewrite: Message | None, rules: Rules) -> _Rows:
    quoted = (Marked(*span, "quoted") for span in markup.read(text, rules.policy.markup, rules.language).quoted)
    spans = [*marked(text, verdict, rewrite, rules), *quoted]
    return [{"words": text[start:end], "because": because} for start, end, because in spans]


def _feedback(verdict: Message, matches: Matches) -> _Rows:
    ambiguous = [matched for matched in matches.ambiguous if matched.feedback.id == verdict["id"]]
    rows: _Rows = []
    for role, part in (("moderator", matches.rulings), ("author", matches.answers)):
        for matched in [*(matched for matched in part if verdict in matched.verdicts), *ambiguous]:
            feedback, warning = matched.feedback, _AMBIGUOUS if matched in ambiguous else None
            warning = warning or (_ADVISORY if feedback.advisory and role == "moderator" else None)
            if role == "moderator" and feedback.corrects:
                ruling = {"said": feedback.decision, "categories": feedback.categories, "by": feedback.moderator}
                rows.append({"from": role, **ruling, "note": feedback.note, "warning": warning})
            elif role == "author" and feedback.rewrite:
                blank = dict.fromkeys(("categories", "by", "note"))
                rows.append({"from": role, "said": feedback.rewrite, **blank, "warning": warning})
    return rows


async def _verdicts(
    settings: Settings, erased: Erasures, name: str, key: bytes | None, since: datetime | None
) -> list[Message]:
    batches = stored.verdicts(settings, erased, since, key, stored.unescaped_part(name))
    return [verdict async for batch in batches for verdict in batch if name in (verdict["id"], verdict["verdict_id"])]


async def _rewrite(settings: Settings, erased: Erasures, verdict: Message, key: bytes | None) -> Message | None:
    since, wanted = datetime.fromisoformat(verdict["moderated_at"]) - _CLOCK_SKEW, verdict["verdict_id"]
    batches = stored.rewrites(settings, erased, since, key, wanted.encode())
    rewrites = [rewrite async for batch in batches for rewrite in batch if rewrite["verdict_id"] == wanted]
    return rewrites[0] if rewrites else None


async def explain(settings: Settings, rules: Rules, name: str, key: bytes | None, since: datetime | None) -> Tables:
    """Explain the verdict with this id, or the verdict of the latest version of the post with this id."""
    erased = await stored.erasures(settings)
    if not (named := await _verdicts(settings, erased, name, key, since)):
        advice = "check the id and the key, and its retention"
        raise Fatal(f"{settings.moderated_topic} has no verdict for {name}: {advice}")
    *earlier, verdict = stored.oldest_first(named)
    if "erased" in verdict:
        raise Fatal(f"{name} has been erased or deleted")
    index = await FeedbackIndex.load(settings)
    if index.needs_verdicts:  # every version counts in telling which one a ruling is about
        complete = name == verdict["id"] and not since
        index.add(named if complete else await _verdicts(settings, erased, verdict["id"], key, None))
    rewrite = await _rewrite(settings, erased, verdict, key) if verdict["decision"] == "flag" else None
    text = stored.text_of(verdict, settings) or (rewrite or {}).get("text")
    applied = rules.of_channel(verdict.get("channel"))
    facts = {"text": text} | {fact: verdict.get(fact) for fact in (*_FACTS, "model", "policy")}
    if not (same_policy := verdict["policy"] == rules.version):
        facts["warning"] = f"the policy is now {rules.version}, so only the thresholds that were reached are known"
    rewrites = [rewrite, *rewrite.get("others", ())] if rewrite else []
    return {
        "post": [{"what": what, "is": value} for what, value in facts.items() if value is not None],
        "rules that fired": [_fired(row, verdict) for row in verdict["fired"]],
        "scores": _scores(verdict, applied if same_policy else None),
        "words": _words(text or "", verdict, rewrite, applied),
        "rewrite": [{k: row.get(k) for k in ("field", "suggestion", "reason", "refused_for")} for row in rewrites],
        "feedback": _feedback(verdict, index.match(erased)),
        "earlier verdicts": [{k: row[k] for k in ("moderated_at", "decision", "verdict_id")} for row in earlier],
    }
