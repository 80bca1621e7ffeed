"""Read a TOML file into a typed class, or name what is wrong with it in one line."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tonedown.contract.errors import Fatal

_Shape = TypeVar("_Shape", bound=BaseModel)


def read(path: Path, shape: type[_Shape]) -> _Shape:
    try:
        return shape.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise Fatal(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Fatal(f"{path} is not UTF-8: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise Fatal(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = "no such key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        key = ".".join(str(part) for part in first["loc"] if part != "[key]")
        raise Fatal(": ".join(filter(None, [str(path), key, cause]))) from None
