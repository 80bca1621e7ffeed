"""The record that a post, or all that an author has posted, is erased."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tonedown.contract.digest import digest
from tonedown.contract.messages import SCHEMA
from tonedown.contract.records import Outgoing


class Erasure(BaseModel):
    """It covers what was posted up to its record's timestamp, and holds no text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, serialize_by_alias=True)

    version: Literal[1] = Field(SCHEMA, alias="schema")
    id: str | None = Field(None, description="The post's")
    author: str | None = None
    verdict_ids: list[str] = Field([], description="The post's verdicts, which feedback may name in place of its id")
    feedback_keys: list[str] = Field([], description="The Kafka keys of feedback that names the post by its text alone")

    @model_validator(mode="after")
    def _names_one_subject(self) -> Self:
        if (self.id is None) == (self.author is None):
            raise ValueError("an erasure needs an id or an author")
        return self

    def as_record(self, topic: str) -> Outgoing:
        key = digest(self.id, self.author, size=16)
        return Outgoing(topic, key.encode(), self.model_dump_json(exclude_none=True).encode(), (), 0)
