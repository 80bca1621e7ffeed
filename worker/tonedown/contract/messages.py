"""The messages that Tonedown publishes. The JSON Schemas in docs/schemas are generated from these types."""

from datetime import UTC, datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from tonedown.contract.categories import Decision, Label, PersonalKind

SCHEMA: Literal[1] = 1
MOST_ALTERNATIVES = 2

Reason = Literal[
    "hate", "offensive", "borderline", "empty", "unscorable", "unsupported_language", "blocklist", "allowlist"
]
Refusal = Literal["message_is_the_harm", "meaning_lost", "still_flagged", "too_long", "timeout", "expired"]
Cap = Literal["self_harm", "quoted"]
RefusedFor = Literal["hate", "threat", "sexual", "self_harm", "abuse", "language"]


class Post(TypedDict):
    """The input, with the default field names. Any other field is passed through."""

    id: NotRequired[str | int]
    text: str


DeadHeaders = TypedDict(
    "DeadHeaders",
    {
        "tonedown.error": str,
        "tonedown.message": str,
        "tonedown.topic": str,
        "tonedown.partition": str,
        "tonedown.offset": str,
        "tonedown.timestamp": NotRequired[str],
        "tonedown.replays": NotRequired[str],
        "tonedown.reviewed": NotRequired[Literal["true"]],
        "tonedown.truncated": NotRequired[Literal["true"]],
    },
)


class Source(TypedDict):
    """Where the post was read. The timestamp is the record's, in milliseconds."""

    topic: str
    partition: int
    offset: int
    timestamp: int


class ClassScores(TypedDict):
    neutral: float
    offensive: float
    hate: float


class Fired(TypedDict):
    """A rule that matched, with its action before any cap. `signal` names the score, if it is not the rule's own."""

    name: str
    action: Decision
    score: float | None
    threshold: float | None
    signal: NotRequired[str]


class FieldScores(TypedDict):
    """The assessment of a field that is not the one reported."""

    decision: Decision
    reasons: list[Reason]
    scores: ClassScores | None
    categories: dict[str, float] | None
    quoted: bool
    rule: NotRequired[str | None]
    fired: NotRequired[list[Fired]]
    capped_by: NotRequired[Cap | None]
    personal_info: NotRequired[list[PersonalKind]]
    signals: NotRequired[dict[str, float]]
    own_signals: NotRequired[dict[str, float] | None]


class Verdict(TypedDict):
    """One for every post. `label`, `scores` and `categories` are null where no model ran.

    A field that is not required is missing from what an older worker wrote.
    """

    schema: Literal[1]
    verdict_id: str
    id: str
    moderated_at: str
    source: Source
    decision: Decision
    rule: NotRequired[str | None]
    fired: NotRequired[list[Fired]]
    capped_by: NotRequired[Cap | None]
    label: Label | None
    reasons: list[Reason]
    scores: ClassScores | None
    members: dict[str, ClassScores]
    categories: NotRequired[dict[str, float] | None]
    triggered: NotRequired[list[str]]
    personal_info: NotRequired[list[PersonalKind]]
    signals: NotRequired[dict[str, float]]
    own_signals: NotRequired[dict[str, float] | None]
    quoted: NotRequired[bool]
    language: NotRequired[str | None]
    channel: NotRequired[str | None]
    author: NotRequired[str | None]
    thread: NotRequired[str | None]
    behaviour_checked: NotRequired[bool | None]
    field: NotRequired[str | None]
    other_fields: NotRequired[dict[str, FieldScores]]
    replay_of: NotRequired[str]
    model: str
    policy: str
    post: NotRequired[Any]


class Flagged(Verdict):
    """Internal: a verdict with its text in place of its post. `others` has the text of each further flagged field."""

    text: str
    others: NotRequired[dict[str, str]]


class Edit(TypedDict):
    """Offsets count Unicode code points of the original text."""

    start: int
    end: int
    replacement: str


class Span(TypedDict):
    """Words that offend. Offsets count Unicode code points of the original text."""

    start: int
    end: int
    score: float


class Alternative(TypedDict):
    """Another suggestion that passed the same checks."""

    suggestion: str
    edits: list[Edit]
    confidence: float


class TextRewrite(TypedDict):
    status: Literal["suggested", "no_safe_rewrite"]
    reason: Refusal | None
    refused_for: NotRequired[RefusedFor | None]
    suggestion: str | None
    edits: list[Edit]
    spans: list[Span]
    strategy: str | None
    scores: ClassScores | None
    similarity: float | None
    confidence: NotRequired[float | None]
    alternatives: NotRequired[list[Alternative]]


class FieldRewrite(TextRewrite):
    """Applying `edits` to `text` gives `suggestion`."""

    schema: Literal[1]
    verdict_id: str
    id: str
    source: Source
    author: NotRequired[str | None]
    text: str
    field: NotRequired[str | None]
    model: str
    policy: str


class Rewrite(FieldRewrite):
    """One for every flagged post. `others` has one for each further flagged field."""

    others: NotRequired[list[FieldRewrite]]


class Outcome(TypedDict):
    """The current state of a post that has been held or ruled on. A deletion or an erasure is a tombstone."""

    schema: Literal[1]
    id: str
    verdict_id: str | None
    decision: Decision
    by: Literal["model", "moderator"]
    moderator: str | None
    rule: str | None
    at: str


def timestamp_text(seconds: float) -> str:
    """Return a time as messages give it: RFC 3339 in UTC, with milliseconds."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
