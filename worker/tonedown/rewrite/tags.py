"""What the word tagger says of a sentence. Training, the engine and the editor all share these names."""

import re
from typing import NamedTuple

WORD = re.compile(r"@user|\w+(?:(?:'|\*+)\w+)*\**|([^\w\s])\1*")  # in cleaned text; punctuation counts

# The tagger's outputs: two of their own, then one softmax over the rest.
OFFENDS, BROKEN = "offends", "broken"
KEEP, DELETE, REPHRASE = "keep", "delete", "rephrase"
REPLACE = "="  # followed by the replacement


class Tag(NamedTuple):
    """One for each word, and one for the sentence's end."""

    offends: float
    broken: float  # a word is missing before this one, or this one does not fit
    edits: dict[str, float]  # the likeliest few
