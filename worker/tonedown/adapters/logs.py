"""JSON Lines on standard error. An exception's message can quote a post, so only its type and place are logged."""

import logging
import traceback
from datetime import UTC, datetime

import orjson


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if record.name.startswith("tonedown") else _without_exceptions(record),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            line["at"] = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        return orjson.dumps(line).decode()


def _without_exceptions(record: logging.LogRecord) -> str:
    if isinstance(record.args, tuple):
        record.args = tuple(type(part).__name__ if isinstance(part, BaseException) else part for part in record.args)
    return record.getMessage().partition("\n")[0]


def start(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    # Libraries stay quiet at any level: aiokafka's debug lines hold whole records, and it logs every failed retry.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("tonedown").setLevel(level.upper())
