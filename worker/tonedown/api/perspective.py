"""Perspective's `comments:analyze` and `comments:suggestscore`, and its discovery document."""

import re
from typing import Any, Literal, Self

import pyjson5
from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from tonedown.api.attributes import CATEGORY_OF, NAMES, attributes
from tonedown.api.errors import ApiError
from tonedown.api.route import Route
from tonedown.api.service import MOST_POSTS, Service
from tonedown.contract.categories import CATEGORIES, UNSUPPORTED_LANGUAGE, severest
from tonedown.contract.errors import first_cause
from tonedown.contract.feedback import Feedback
from tonedown.contract.models import ENGLISH_CODE
from tonedown.formats.json_text import without_lone_surrogates
from tonedown.text.sentences import split

BATCH_PATH = "/batch"
_VERSION = "v1alpha1"
_MOST_BYTES = 20_480
# Those that Perspective served. Hinglish, `hi-Latn`, counts as `hi`.
_LANGUAGES = frozenset("ar cs de en es fr hi id it ja ko nl pl pt ru sv zh".split())
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}


class _Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    @classmethod
    def from_body(cls, body: bytes) -> Self:
        """Parse the body as JSON5, because Perspective's own examples have unquoted keys and trailing commas."""
        try:
            return cls.model_validate(pyjson5.decode(without_lone_surrogates(body).decode()))
        except (UnicodeDecodeError, pyjson5.Json5Exception):  # their messages quote the body
            raise ApiError(400, "invalid_request", "Invalid JSON payload received.") from None
        except ValidationError as error:
            raise ApiError(400, "invalid_request", first_cause(error)) from None


class TextEntry(_Message):
    text: str = ""
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT", "HTML"] | None = None


class AttributeParameters(_Message):
    score_threshold: float | None = None
    score_type: str | None = None


class _CommentRequest(_Message):
    comment: TextEntry = TextEntry()
    languages: list[str] | str | None = None
    client_token: str | None = Field(None, max_length=1024)
    community_id: str | None = Field(None, max_length=256)


class AnalyzeCommentRequest(_CommentRequest):
    requested_attributes: dict[str, AttributeParameters | None] = Field({}, max_length=2 * len(NAMES))
    span_annotations: bool | None = None
    do_not_store: bool | None = None
    drop_unsupported_attributes: bool | None = None


class Score(_Message):
    value: float = Field(0, ge=0, le=1)
    type: str = "PROBABILITY"


class AttributeScores(_Message):
    summary_score: Score | None = None
    span_scores: list[dict[str, Any]] = []


class SuggestCommentScoreRequest(_CommentRequest):
    attribute_scores: dict[str, AttributeScores] = {}


class CommentResponse(_Message):
    attribute_scores: dict[str, AttributeScores] = {}
    languages: list[str] = []
    detected_languages: list[str] = []
    client_token: str | None = None


def _comment_text(request: _CommentRequest) -> str:
    """Return the comment's text, or raise a 400 if it is empty or too long."""
    if not request.comment.text.strip():
        raise ApiError(400, "COMMENT_EMPTY", "Comment must be non-empty.")
    if (size := len(request.comment.text.encode())) > _MOST_BYTES:
        raise ApiError(
            400, "COMMENT_TOO_LONG", f"Comment text was too many bytes: {size}, and the limit is {_MOST_BYTES}."
        )
    return request.comment.text


def _base_name(name: str) -> str:
    """Return the attribute's name without its suffix and version, or raise a 400 if it is unknown."""
    if (base_name := re.sub(r"(_EXPERIMENTAL)?(@\d+)?\Z", "", name)) not in NAMES:
        raise ApiError(
            400, "UNKNOWN_ATTRIBUTE", f"Unknown requested attribute: {name[:40]}. Known: {', '.join(NAMES)}."
        )
    return base_name


def _sentence_spans(text: str, service: Service) -> list[tuple[int, int]]:
    """Return spans that cover the text. Past the most that one request may hold, the last takes the rest."""
    starts = [0, *(start for start, _ in split(text, service.pipeline.rules.language)[1 : MOST_POSTS - 1])]
    return list(zip(starts, [*starts[1:], len(text)], strict=True))


def _score(value: float) -> dict[str, object]:
    return {"value": value, "type": "PROBABILITY"}


def _in_utf16(text: str, index: int) -> int:
    return len(text[:index].encode("utf-16-le")) // 2


def _unsupported_language(attribute: str, languages: list[str], detected: list[str]) -> ApiError:
    details = {"languageNotSupportedByAttributeError": {"detectedLanguages": detected, "attribute": attribute}}
    message = f"Attribute {attribute} does not support request languages: {', '.join(languages)[:100]}"
    return ApiError(400, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", message, **details)


async def _supports(service: Service, languages: list[str]) -> bool:
    """Return whether all of these languages are scored."""
    scorer = await service.scorer()
    supported = set(scorer.languages)
    if scorer.multilingual:  # a member that knows English alone would pass any abuse in another language
        supported |= _LANGUAGES
    return all(code.lower().replace("_", "-").partition("-")[0] in supported for code in languages)


def _client_token(request: _CommentRequest) -> dict[str, str]:
    return {"clientToken": request.client_token} if request.client_token else {}


async def analyze(service: Service, http: Request, body: bytes) -> object:
    """Return Perspective's scores for a comment. With `doNotStore`, it is never recorded."""
    request = AnalyzeCommentRequest.from_body(body)
    text = _comment_text(request)
    requested = {name: options or AttributeParameters() for name, options in request.requested_attributes.items()}
    if not (base_names := {name: _base_name(name) for name in requested}):
        raise ApiError(400, "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes.")
    if any(options.score_type not in (None, "PROBABILITY", "SCORE_TYPE_UNSPECIFIED") for options in requested.values()):
        raise ApiError(400, "UNSUPPORTED_SCORE_TYPE", "Only the score type PROBABILITY is supported.")
    spans = _sentence_spans(text, service) if request.span_annotations else [(0, len(text))]
    sentences = [text[start:end] for start, end in spans] if len(spans) > 1 else []
    is_html = request.comment.type == "HTML"
    recorded = [request.client_token] if service.guard.records(http) and not request.do_not_store else []
    whole, *of_sentences = await service.verdicts_for_texts([text, *sentences], request.community_id, is_html, recorded)
    summary, span_scores = attributes(whole), list(map(attributes, of_sentences or [whole]))
    detected = [whole["language"] or ("und" if UNSUPPORTED_LANGUAGE in whole["signals"] else ENGLISH_CODE)]
    languages = ([request.languages] if isinstance(request.languages, str) else request.languages) or detected
    supported = await _supports(service, languages)
    offsets = [{"begin": _in_utf16(text, start), "end": _in_utf16(text, end)} for start, end in spans]
    scores = {}
    for name, base_name in base_names.items():
        if not supported or base_name not in summary:
            if request.drop_unsupported_attributes:
                continue
            raise _unsupported_language(name, languages, detected)
        if summary[base_name] >= (threshold := requested[name].score_threshold or 0):
            over_threshold = [
                {**offset, "score": _score(span.get(base_name, 0))}
                for offset, span in zip(offsets, span_scores, strict=True)
                if span.get(base_name, 0) >= threshold
            ]
            scores[name] = {"spanScores": over_threshold, "summaryScore": _score(summary[base_name])}
    return {"attributeScores": scores, "languages": languages, "detectedLanguages": detected, **_client_token(request)}


async def suggest_score(service: Service, http: Request, body: bytes) -> object:
    """Store the suggested scores as feedback. A score of a half or more is a yes."""
    request = SuggestCommentScoreRequest.from_body(body)
    votes = {
        _base_name(name): scores.summary_score.value >= 0.5
        for name, scores in request.attribute_scores.items()
        if scores.summary_score
    }
    text = _comment_text(request)
    if not votes:
        raise ApiError(400, "NO_REQUESTED_ATTRIBUTES", "Missing attribute_scores with a summary_score.")
    categories = [CATEGORY_OF[name] for name, yes in votes.items() if yes and name in CATEGORY_OF]
    toxic = votes.get("TOXICITY") or votes.get("SEVERE_TOXICITY")
    # A no to one kind of harm says nothing of the others, and feedback cannot say so little.
    if toxic or categories or "TOXICITY" in votes:
        decision = "flag" if toxic else severest(*(CATEGORIES[name].action for name in categories))
        feedback = Feedback(text=text, decision=decision, categories=categories or None)
        await service.send_feedback(feedback, http)
    return _client_token(request)


def error_body(error: ApiError) -> dict[str, Any]:
    detail = {
        "@type": f"type.googleapis.com/google.commentanalyzer.{_VERSION}.Error",
        "errorType": error.code.upper(),
    }
    status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
    return {
        "error": {
            "code": error.status,
            "message": str(error),
            "status": status,
            "details": [detail | error.details],
        }
    }


ROUTES = [
    Route(f"/{_VERSION}/comments:analyze", analyze, AnalyzeCommentRequest, CommentResponse, error_body),
    Route(f"/{_VERSION}/comments:suggestscore", suggest_score, SuggestCommentScoreRequest, CommentResponse, error_body),
]


def discovery(root: str) -> dict[str, Any]:
    """Return the discovery document, which sends clients to this root address."""
    methods = {
        (name := route.path.rpartition(":")[2]): {
            "id": f"commentanalyzer.comments.{name}",
            "path": route.path.lstrip("/"),
            "httpMethod": "POST",
            "description": route.handler.__doc__,
            "parameters": {},
            "request": {"$ref": "Message"},
            "response": {"$ref": "Message"},
        }
        for route in ROUTES
    }
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"commentanalyzer:{_VERSION}",
        "name": "commentanalyzer",
        "version": _VERSION,
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "batchPath": BATCH_PATH.lstrip("/"),
        "parameters": {name: {"type": "string", "location": "query"} for name in ("key", "alt", "fields", "quotaUser")},
        "schemas": {
            "Message": {"id": "Message", "type": "object", "description": "See /openapi.json.", "properties": {}}
        },
        "resources": {"comments": {"methods": methods}},
    }
