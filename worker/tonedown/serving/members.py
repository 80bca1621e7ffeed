"""The members file: which classifiers make up the ensemble."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tonedown import toml_file
from tonedown.messages import Label

WEIGHTS = Path(__file__).parents[1] / "weights"
FILE_NAME = "members.toml"


class Weights(BaseModel):
    """A hub model or a folder, and a LoRA adapter to merge into it."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    model: str
    revision: str | None = None
    adapter: Path | None = None


class Member(Weights):
    labels: dict[str, Label] = {}
    temperature: float = Field(1.0, gt=0)
    bias: list[float] = []


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    member: list[Member] = Field(min_length=1, max_length=9)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({member.name for member in self.member}) < len(self.member):
            raise ValueError("two members have the same name")
        return self


def read(path: Path | None) -> list[Member]:
    """The shipped members if `path` is None. Folders in the file count from the file's own."""
    path = path or WEIGHTS
    path = (path / FILE_NAME if path.is_dir() else path).resolve()
    members = toml_file.read(path, _File).member
    for member in members:
        member.adapter = member.adapter and path.parent / member.adapter
        if (path.parent / member.model / "config.json").exists():
            member.model = str(path.parent / member.model)
    return members
