"""Read a post out of a record, or say why it is none. The limits and the id are the same in every format."""

from pkgutil import resolve_name
from typing import NamedTuple

from tonedown.config.settings import Settings
from tonedown.contract.errors import BadRecord, Fatal, Unscorable
from tonedown.contract.records import Record, envelope_size, origin
from tonedown.formats.decoder import Decoder
from tonedown.formats.document import name_at, texts_at

FORMATS = {
    "json": "tonedown.formats.json_object:JsonObject",
    "text": "tonedown.formats.bare_text:BareText",
    "registry": "tonedown.formats.registry:Registry",
}
_LONGEST_ID = 1024  # of those from a key or a damaged record
_LONGEST_NAME = 256  # of a channel, an author or a thread


class ParsedPost(NamedTuple):
    id: str
    texts: dict[str | None, str]  # by field; under None unless TONEDOWN_TEXT_FIELDS is set
    original: object
    channel: str | None = None
    html: bool = False  # known to be, whatever the policy expects
    author: str | None = None
    thread: str | None = None
    counted: bool = True  # towards behaviour; a bare text from another API's route is no post

    @property
    def text(self) -> str:
        return "\n".join(self.texts.values())


def fallback_id(record: Record) -> str:
    """Return the id of a post that names none: its key, or else where it was first read."""
    if record.key and len(record.key) <= _LONGEST_ID:
        try:
            return record.key.decode()
        except UnicodeDecodeError:
            pass
    first = origin(record)
    return f"{record.topic}:{first.partition}:{first.offset}"


class PostReader:
    def __init__(self, settings: Settings) -> None:
        if settings.input_format not in FORMATS:
            raise Fatal(f"TONEDOWN_INPUT_FORMAT: must be one of {', '.join(FORMATS)}")
        self._decoder: Decoder = resolve_name(FORMATS[settings.input_format])(settings)
        self._settings, self._paths = settings, settings.text_paths
        self._context, self._headers = settings.context_paths, settings.context_headers

    def _name(self, kind: str, record: Record, document: object) -> str | None:
        """Return the channel, author or thread. A file's row has no headers, so a field of that name serves too."""
        if not (path := self._context.get(kind)):
            return None
        headers = record.headers if kind in self._headers else ()
        values = [value for name, value in headers if name.lower() == path.lower() and value]
        name = values[-1].decode(errors="replace") if values else name_at(document, path)
        return name[:_LONGEST_NAME] if name else None

    @property
    def waits(self) -> bool:
        return self._decoder.waits

    def id_of(self, record: Record) -> str | None:
        """Return the id of any record, even a damaged or oversized one, or None if its id cannot be read."""
        try:
            post_id = name_at(self._decoder.salvage(self._decoder.payload(record)), self._settings.id_field)
        except BadRecord:
            return None
        if not post_id:
            return fallback_id(record)
        return post_id if len(post_id) <= _LONGEST_ID and "\ufffd" not in post_id else None

    def names_of(self, record: Record) -> tuple[str | None, str | None]:
        """Return the id and the author of any record, as far as they can be read."""
        try:
            return self.id_of(record), self._name(
                "author", record, self._decoder.salvage(self._decoder.payload(record))
            )
        except BadRecord:
            return self.id_of(record), self._name("author", record, None)

    def read(self, record: Record) -> ParsedPost:
        """Return the record's post, or raise `BadRecord`. It may block if `waits` is true."""
        settings = self._settings
        if len(record.value or b"") + envelope_size(record) > settings.max_record_bytes:
            raise Unscorable("record_too_large", f"the record is over the limit of {settings.max_record_bytes} bytes")
        document, original = self._decoder.decode(self._decoder.payload(record))
        if isinstance(document, str):
            post = ParsedPost(fallback_id(record), {None: document}, original)
        else:
            texts = {
                path if settings.text_fields else None: text for path, text in texts_at(document, self._paths).items()
            }
            post_id = name_at(document, settings.id_field) or fallback_id(record)
            post = ParsedPost(post_id, texts, original)
        if self._context:
            fields = None if isinstance(document, str) else document
            channel, author, thread = (self._name(kind, record, fields) for kind in ("channel", "author", "thread"))
            post = post._replace(channel=channel, author=author, thread=thread)
        return self.within_limit(post)

    def within_limit(self, post: ParsedPost) -> ParsedPost:
        if (length := sum(map(len, post.texts.values()))) > self._settings.max_text_chars:
            message = f"the text has {length} characters; the limit is {self._settings.max_text_chars}"
            raise Unscorable("text_too_long", message, post.id)
        return post
