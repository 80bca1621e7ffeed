"""The policy file: a platform's thresholds, actions and terms."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tonedown.contract import toml_file
from tonedown.contract.categories import Decision
from tonedown.contract.digest import digest


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    hate: float = Field(0.45, gt=0, le=1)
    offensive: float = Field(0.59, gt=0, le=1)


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    thresholds: Thresholds = Thresholds()
    flag: list[Literal["hate", "offensive"]] = ["hate", "offensive"]
    review_band: float = Field(0.01, ge=0, lt=1)
    unsupported_language: Decision = "review"
    block: list[str] = []
    allow: list[str] = []

    @classmethod
    def load(cls, path: Path | None) -> "Policy":
        return toml_file.read(path, cls) if path else cls()

    @cached_property
    def version(self) -> str:
        lists = {name: sorted(set(getattr(self, name))) for name in ("flag", "block", "allow")}
        return digest(self.model_dump() | lists)
