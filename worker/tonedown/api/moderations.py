"""OpenAI's `/v1/moderations`."""

from typing import Any

from fastapi import Request
from pydantic import BaseModel

from tonedown.api.errors import ApiError, parse_body
from tonedown.api.route import Route
from tonedown.api.service import MOST_POSTS, Service
from tonedown.contract.categories import MINOR, TOPICS
from tonedown.contract.messages import Verdict

# Each of OpenAI's categories, with our categories and topics that must all hold. With none, we do not detect it.
_CATEGORIES = {
    "harassment": ("insult",),
    "harassment/threatening": ("threat",),
    "hate": ("hate",),
    "hate/threatening": ("hate", "threat"),
    "illicit": (),
    "illicit/violent": (),
    "self-harm": ("self_harm",),
    "self-harm/instructions": (),
    "self-harm/intent": ("self_harm",),
    "sexual": ("sexual",),
    "sexual/minors": ("sexual", MINOR),
    "violence": ("threat",),
    "violence/graphic": (),
}
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error", 503: "server_error"}


class Part(BaseModel):
    type: str
    text: str | None = None


class ModerationRequest(BaseModel):
    input: str | list[str] | list[Part]
    model: str | None = None


class Moderation(BaseModel):
    id: str
    model: str
    results: list[dict[str, Any]]


def _texts(inputs: str | list[str] | list[Part]) -> list[str]:
    """Return the texts to score. Parts make one text together."""
    if isinstance(inputs, str):
        return [inputs]
    if not inputs:
        raise ApiError(400, "invalid_request", "input: must not be an empty list")
    if len(inputs) > MOST_POSTS:
        raise ApiError(413, "too_many_posts", f"input: may hold {MOST_POSTS} texts")
    parts = [part for part in inputs if isinstance(part, Part)]
    if any(part.type != "text" or part.text is None for part in parts):
        raise ApiError(400, "unsupported_input", "input: only text is moderated here; an image is not")
    return ["\n".join(part.text or "" for part in parts)] if parts else list(map(str, inputs))


def _result(verdict: Verdict) -> dict[str, Any]:
    """Return the verdict as one of OpenAI's results."""
    topics = {name: score for name, score in verdict["signals"].items() if name in TOPICS}
    scores = (verdict["categories"] or {}) | topics
    held = {rule["name"] for rule in verdict["fired"] if "allow" not in (rule["action"], verdict["decision"])}
    detected = {name: ours for name, ours in _CATEGORIES.items() if ours and (not scores or scores.keys() >= set(ours))}
    flags = {name: name in detected and held.issuperset(detected[name]) for name in _CATEGORIES}
    # A site that allows sexual talk among adults must still be told of this.
    flags["sexual/minors"] = "sexual" in verdict["triggered"] and topics.get(MINOR, 0.0) >= TOPICS[MINOR]
    return {
        "flagged": verdict["decision"] == "flag" or any(flags.values()),
        "categories": flags,
        "category_scores": {
            name: min((scores.get(ours, 0.0) for ours in detected.get(name, ())), default=0.0) for name in flags
        },
        "category_applied_input_types": {name: ["text"] if name in detected else [] for name in flags},
        "tonedown": {
            **{field: dict(verdict)[field] for field in ("id", "decision", "rule", "reasons", "triggered")},
            "not_detected": [name for name in flags if name not in detected],
        },
    }


async def moderations(service: Service, request: Request, body: bytes) -> object:
    """Moderate text, and answer as OpenAI's moderation API does."""
    texts = _texts(parse_body(body, ModerationRequest).input)
    verdicts = await service.verdicts_for_texts(texts, recorded=[None] * len(texts) * service.guard.records(request))
    results = [_result(verdict) for verdict in verdicts]
    return {"id": f"modr-{verdicts[0]['verdict_id']}", "model": f"tonedown-{verdicts[0]['model']}", "results": results}


def error_body(error: ApiError) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    param = "input" if str(error).startswith("input") else None
    return {"error": {"message": str(error), "type": kind, "param": param, "code": error.code}}


ROUTES = [Route("/v1/moderations", moderations, ModerationRequest, Moderation, error_body)]
