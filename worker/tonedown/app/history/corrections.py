"""Feedback from a file, and back out as labelled posts."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES, plain_name
from tonedown.contract.errors import Fatal, first_cause
from tonedown.contract.feedback import Feedback
from tonedown.formats import files
from tonedown.history import stored
from tonedown.history.feedback import FeedbackIndex, Matches

_MOST_NAMED = 20
_TRIMMED = [name for name in Feedback.model_fields if name != "text"]


def _from_cells(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a row's cells as feedback's fields. An empty cell is unknown, and `none` under categories is none."""
    filled = {name: value for name, value in fields.items() if value != ""}
    for name in ("decision", "rewrite", "categories"):
        if isinstance(filled.get(name), str):
            filled[name] = filled[name].strip().lower()
    if isinstance(filled.get("categories"), str):
        names = (name.strip(" []\"'") for name in filled["categories"].replace(";", ",").split(","))
        filled["categories"] = [plain_name(name) for name in names if name not in ("", "none")]
    return filled


def read(path: Path, rules: Collection[str] = ()) -> Iterator[Feedback]:
    """Yield a file's feedback. Raises `Fatal`, naming the line and the field, at the first row that is wrong."""
    form: files.Format | None = "csv" if path.suffix.lower() == ".txt" else None
    for row in files.read(path, ["id", "verdict_id", "text"], _TRIMMED, form, spaced=True):
        try:
            yield Feedback.model_validate(_from_cells(orjson.loads(row.value or b"")), context=rules)
        except ValidationError as error:
            raise Fatal(f"{path}, line {row.line}: {first_cause(error)}") from None
        except (ValueError, AttributeError):
            raise Fatal(f"{path}, line {row.line}: not a JSON object in UTF-8") from None


def _row(feedback: Feedback, text: str) -> dict[str, object]:
    """Return a row for `train` and `evaluate`. Categories win over a decision, which depends on the policy."""
    row: dict[str, object] = {"id": feedback.id, "text": text, "decision": feedback.decision}
    if feedback.categories or (feedback.categories == [] and feedback.decision != "flag"):
        return row | {name: int(name in feedback.categories) for name in CATEGORIES}
    return row | {"label": {"allow": "neutral", "flag": "abusive"}.get(feedback.decision or "")}


async def matches(settings: Settings) -> Matches:
    """Return all the stored feedback, each with the verdicts that it is about."""
    index, erased = await FeedbackIndex.load(settings), await stored.erasures(settings)
    if index.needs_verdicts or (erased.cutoffs and index.keys_without_ids):
        async for batch in stored.verdicts(settings, erased):
            index.add(batch)
    return index.match(erased)


async def labelled(settings: Settings) -> tuple[list[dict[str, object]], list[str]]:
    """Return a row for the latest ruling on each version of a post, and a line for each kind that teaches nothing."""
    matched, rows, left_out = await matches(settings), [], []
    for feedback, verdicts, _ in matched.rulings:
        text = feedback.text or (stored.text_of(verdicts[0], settings) if verdicts else None)
        if text and (row := _row(feedback, text)).get("label", True):
            rows.append(row)
    if idle := len(matched.rulings) - len(rows):
        left_out.append(f"left out {idle} whose text is erased or not to be found, or that say only `review`")
    if ambiguous := [str(feedback.id) for feedback, *_ in matched.ambiguous if feedback.corrects]:
        names = ", ".join(list(dict.fromkeys(ambiguous))[:_MOST_NAMED])
        left_out.append(f"left out {len(ambiguous)} as ambiguous, since the post had several versions by then: {names}")
    return rows, left_out
