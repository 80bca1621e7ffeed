"""A record format: the fields of an HTML form, such as `id=7&text=lovely+tea`."""

from urllib.parse import parse_qsl

from tonedown.formats.decoder import Decoded, Decoder, utf8


class FormFields(Decoder):
    def decode(self, value: bytes) -> Decoded:
        fields = dict(parse_qsl(utf8(value), keep_blank_values=True))
        return Decoded(fields, fields)
