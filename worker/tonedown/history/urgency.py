"""Which posts wait for a moderator, and which of them come first."""

from collections.abc import Mapping
from typing import Any

from tonedown.contract.categories import PERSONAL_INFO

CRY_FOR_HELP, URGENT, ORDINARY = range(3)
_URGENCIES = {"self_harm": CRY_FOR_HELP, "threat": URGENT, PERSONAL_INFO: URGENT}


def fired_in_any_field(verdict: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [rule for field in (verdict, *verdict.get("other_fields", {}).values()) for rule in field["fired"]]


def urgency_of(verdict: Mapping[str, Any]) -> int:
    holding = (rule["name"] for rule in fired_in_any_field(verdict) if rule["action"] != "allow")
    return min((_URGENCIES.get(name, ORDINARY) for name in holding), default=ORDINARY)


def needs_a_moderator(verdict: Mapping[str, Any]) -> bool:
    return bool(verdict["decision"] == "review" or (verdict["decision"] == "flag" and urgency_of(verdict) < ORDINARY))
