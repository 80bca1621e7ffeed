"""What a moderator says of a verdict, and an author of a rewrite."""

import contextlib
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from tonedown.contract.categories import Decision, known_category
from tonedown.contract.digest import digest
from tonedown.contract.errors import nearest
from tonedown.contract.records import Outgoing, Record

LONGEST_ID = 1024
_MOST_CHARS = 100_000


def _known(name: str, info: ValidationInfo) -> str:
    """Check a name where feedback comes in, with the policy's rules as the context. A stored one may be gone since."""
    stored = info.config and info.config.get("extra_fields_behavior") == "ignore"
    return name if stored else known_category(name, info.context or ())


class Feedback(BaseModel):
    """Either part may come alone: `decision` and `categories`, or `rewrite`. The latest on a version wins."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    id: str | None = Field(None, min_length=1, max_length=LONGEST_ID, description="The post's")
    verdict_id: str | None = Field(None, min_length=1, max_length=64)
    text: str | None = Field(None, max_length=_MOST_CHARS, description="Without it, it is looked up among the verdicts")
    decision: Decision | None = None
    categories: list[Annotated[str, AfterValidator(_known)]] | None = Field(
        None, max_length=64, description="Or a community's rules. Absent is unknown, and [] is none"
    )
    rewrite: Literal["accepted", "edited", "rejected"] | None = None
    moderator: str | None = Field(None, max_length=256, description="Who ruled")
    note: str | None = Field(None, max_length=2_000, description="Why")
    ruling_id: str | None = Field(None, min_length=1, max_length=64, description="A name for this ruling, for `undoes`")
    undoes: str | None = Field(
        None,
        min_length=1,
        max_length=64,
        description="A ruling to withdraw; `decision` is then the one that it replaced",
    )
    advisory: bool | None = Field(None, description="Its sender may not change an outcome. The HTTP API sets this")

    @model_validator(mode="before")
    @classmethod
    def _names_are_known(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and cls.model_config["extra"] == "forbid":
            for name in fields:
                if name not in cls.model_fields:
                    raise ValueError(f"{name[:40]}: no such field; {nearest(name[:40], cls.model_fields)}")
        return fields

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.id or self.verdict_id or self.text):
            raise ValueError("feedback needs an id, a verdict_id or a text")
        if not self.corrects and not self.rewrite:
            raise ValueError("feedback needs a decision, categories or a rewrite")
        return self

    @property
    def corrects(self) -> bool:
        return self.decision is not None or self.categories is not None

    @property
    def key(self) -> str:
        """Return the Kafka key, which is the same for all feedback on one post so that it stays in order."""
        return self.id or self.verdict_id or digest(self.text)

    def as_record(self, topic: str) -> Outgoing:
        return Outgoing(topic, self.key.encode(), self.model_dump_json(exclude_none=True).encode(), (), 0)


class StoredFeedback(Feedback):
    """Feedback in its topic, where a field that this release does not know is ignored.

    Either part may come alone: `decision` and `categories`, or `rewrite`. The latest on a version wins.
    """

    model_config = ConfigDict(extra="ignore", title="Feedback")


def read_feedback(records: Iterable[Record]) -> list[tuple[int, Feedback]]:
    """Return each record's timestamp with its feedback. A record that holds no valid feedback is left out."""
    timed: list[tuple[int, Feedback]] = []
    for record in records:
        with contextlib.suppress(ValidationError):
            timed.append((record.timestamp, StoredFeedback.model_validate_json(record.value or b"")))
    return timed
