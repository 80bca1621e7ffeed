"""A record format: the fields of an HTML form, such as `id=7&text=lovely+tea`."""

from urllib.parse import parse_qsl

from tonedown.formats.decoder import Decoded, Decoder, utf8
from tonedown.formats.document import text_at


class FormFields(Decoder):
    def decode(self, value: bytes) -> Decoded:
        fields = dict(parse_qsl(utf8(value), keep_blank_values=True))
        return Decoded(fields.get(self.settings.id_field), text_at(fields, self.settings.text_field), fields)
