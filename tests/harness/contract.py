"""Check a message against today's schema, and against that of every release."""

import json
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parents[2]
RELEASE = "1b0debc"
RELEASED = ROOT / "tests/released" / RELEASE


def released(name):
    return json.loads((RELEASED / name).read_bytes())


def fits(message, name):
    for folder in (ROOT / "docs", RELEASED):
        jsonschema.validate(message, json.loads((folder / f"schemas/{name}.json").read_bytes()))
