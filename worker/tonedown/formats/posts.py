"""Read a post out of a record, or say why it is none. The limits and the id are the same in every format."""

from pkgutil import resolve_name
from typing import NamedTuple

from tonedown.contract.errors import Fatal, Unscorable
from tonedown.contract.records import Record, envelope_size
from tonedown.contract.settings import Settings
from tonedown.formats.decoder import Decoder

FORMATS = {
    "json": "tonedown.formats.json_object:JsonObject",
    "text": "tonedown.formats.bare_text:BareText",
}
_LONGEST_KEY_ID = 1024


class Post(NamedTuple):
    id: str
    text: str
    original: object


def fallback_id(record: Record) -> str:
    if record.key and len(record.key) <= _LONGEST_KEY_ID:
        try:
            return record.key.decode()
        except UnicodeDecodeError:
            pass
    return f"{record.topic}:{record.partition}:{record.offset}"


class PostReader:
    def __init__(self, settings: Settings) -> None:
        if settings.input_format not in FORMATS:
            raise Fatal(f"TONEDOWN_INPUT_FORMAT: must be one of {', '.join(FORMATS)}")
        self._decoder: Decoder = resolve_name(FORMATS[settings.input_format])(settings)
        self._most_bytes, self._most_chars = settings.max_record_bytes, settings.max_text_chars

    def read(self, record: Record) -> Post:
        value = record.value or b""
        if len(value) + envelope_size(record) > self._most_bytes:
            raise Unscorable("record_too_large", f"the record is over the limit of {self._most_bytes} bytes")
        found = self._decoder.decode(value)
        post = Post(found.id or fallback_id(record), found.text, found.original)
        if len(post.text) > self._most_chars:
            message = f"the text has {len(post.text)} characters; the limit is {self._most_chars}"
            raise Unscorable("text_too_long", message, post.id)
        return post
