"""Print messages: JSON Lines into a pipe, and on a terminal a line or two that no post can turn into an escape."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import regex
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tonedown.contract.categories import REVIEW_BAND

_UNSAFE = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}\p{Zl}\p{Zp}]")
_UNSAFE_IN_JSON = regex.compile(r"[\x7f-\x9f\p{Bidi_Control}\p{Zl}\p{Zp}]")
_COLOURS = {"allow": "green", "review": "yellow", "flag": "red"}
_INDENT = " " * 8

Tables = dict[str, list[dict[str, object]]]


def safe(text: str) -> str:
    """Return the text with every character escaped that could control a terminal."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def problem(message: str) -> None:
    print(f"tonedown: {safe(message)}", file=sys.stderr)


def as_json(message: Any) -> None:
    """Print one line of JSON. A post is copied as it came, so line breaks between its tokens become spaces here."""
    line = orjson.dumps(message).decode().replace("\r", " ").replace("\n", " ")
    sys.stdout.buffer.write(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n")
    sys.stdout.buffer.flush()


def _print(line: Text) -> None:
    Console(soft_wrap=True).print(line)


def verdict(message: Mapping[str, Any], text: str) -> None:
    """Print the decision, its rule and that rule's score, then the post, and the other rules and any cap as notes."""
    scores = {rule["name"]: rule["score"] for rule in message["fired"]}
    name = message["rule"] or next(iter(scores), None)
    if not name and message["scores"]:
        name, scores = "neutral", {"neutral": message["scores"]["neutral"]}
    near = [rule["signal"] for rule in message["fired"] if rule["name"] == name == REVIEW_BAND and "signal" in rule]
    why = (name or "") if scores.get(name) is None else f"{name} {scores[name]:.2f}"
    notes = [*(f"nearly {signal}" for signal in near), *(other for other in scores if other != name)]
    if message["capped_by"]:
        notes.append(f"capped by {message['capped_by']}")
    head = safe(f"{message['decision']:<8}"), _COLOURS.get(message["decision"], "")
    dimmed = safe("".join(f" ({note})" for note in notes)), "dim"
    _print(Text.assemble(head, safe(f"{why:<15} {message['id']}: {text}"), dimmed))


def rewrite(message: Mapping[str, Any], named: bool = False) -> None:
    line = Text(f"{_INDENT}{'rewrite':<16}" + (safe(f"{message['id']}: ") if named else ""))
    if message["suggestion"] is None:
        line.append(safe(f"none ({message.get('refused_for') or message['reason']})"), "dim")
    elif Console().color_system is None or Console().no_color:
        line.append(safe(message["suggestion"]))
    else:
        text, done = message["text"], 0
        for edit in message["edits"]:
            line.append(safe(text[done : edit["start"]]))
            line.append(safe(text[edit["start"] : edit["end"]]), "red strike")
            line.append(safe(edit["replacement"]), "green bold")
            done = edit["end"]
        line.append(safe(text[done:]))
    _print(line)
    for other in message.get("others", ()):
        rewrite(other, named)


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return safe(", ".join(value)) or "none"
    return f"{value:.3f}" if isinstance(value, float) else safe(str(value))


def table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        drawn = Table(*(Column(Text(safe(name)), overflow="fold") for name in rows[0]), box=None, pad_edge=False)
        for row in rows:
            drawn.add_row(*(Text(cell(value)) for value in row.values()))
        console = Console(width=None if sys.stdout.isatty() else 200)
        console.print(Text(safe(title), "bold"), drawn, "", sep="\n")


def tables(titled: Mapping[str, Sequence[Mapping[str, object]]], in_json: bool) -> None:
    if in_json:
        as_json(titled)
        return
    for title, rows in titled.items():
        table(title, rows)
