"""Read a verdict of any release in today's form. No other code knows what earlier releases left out."""

from typing import Any

from tonedown.contract import categories
from tonedown.contract.categories import CATEGORIES
from tonedown.contract.messages import Fired
from tonedown.detect.labels import label_signals

_SIGNALS = {
    "blocklist": categories.BLOCK,
    "unscorable": categories.UNSCORABLE,
    "unsupported_language": categories.UNSUPPORTED_LANGUAGE,
    "allowlist": categories.ALLOWED_TERM,
}


def _likeliest_rule(verdict: dict[str, Any]) -> str | None:
    """Infer the rule that held a post from its reasons and scores, since its policy is not stored."""
    signals, triggered = verdict["signals"], verdict["triggered"]
    if verdict["decision"] == "allow":
        return None
    for name in (categories.BLOCK, categories.UNSCORABLE):
        if name in signals:
            return name
    if "borderline" in verdict["reasons"] and "self_harm" not in triggered:
        return categories.REVIEW_BAND
    if not triggered:
        return categories.UNSUPPORTED_LANGUAGE if categories.UNSUPPORTED_LANGUAGE in signals else None
    by_default = [name for name in triggered if name in CATEGORIES and CATEGORIES[name].action == verdict["decision"]]
    return str(max(by_default or triggered, key=lambda name: verdict["categories"].get(name, 0)))


def upgraded(verdict: dict[str, Any]) -> dict[str, Any]:
    """Return the verdict, or one of its `other_fields`, with the fields that its release did not write."""
    if "fired" in verdict:
        return verdict
    scores, signals = verdict["scores"], {_SIGNALS[reason]: 1.0 for reason in verdict["reasons"] if reason in _SIGNALS}
    by_label = {"hate": ["hate"], "offensive": ["insult"]}.get(verdict.get("label") or "", [])
    of_softmax = {"hate": scores["hate"], "insult": scores["offensive"]} if scores else None
    verdict = {"categories": of_softmax, "triggered": by_label, "quoted": False} | verdict
    verdict["signals"] = signals | label_signals(scores) if scores else signals
    if verdict["quoted"]:
        verdict["own_signals"] = {}  # they were not stored, so the writer's own words count as harmless
    rule, fired = _likeliest_rule(verdict), list[Fired]()
    if rule:
        score = (verdict["categories"] or {}).get(rule)
        fired.append({"name": rule, "action": verdict["decision"], "score": score, "threshold": None})
    others = {field: upgraded(other) for field, other in verdict.get("other_fields", {}).items()}
    return verdict | {"rule": rule, "fired": fired, "capped_by": None, "other_fields": others}
