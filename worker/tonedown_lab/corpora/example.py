"""A labelled post, and the split that it belongs to."""

import hashlib
import re
from dataclasses import dataclass

NEUTRAL = frozenset({"neutral"})
OFFENSIVE = frozenset({"offensive"})
HATE = frozenset({"hate"})
NOT_HATE = NEUTRAL | OFFENSIVE
ABUSIVE = OFFENSIVE | HATE


@dataclass(frozen=True)
class Example:
    text: str
    classes: frozenset[str]  # the right class is one of these
    split: str
    corpus: str
    function: str = ""  # HateCheck's functionality
    group: str = ""  # the group that the text is about


def split_by_hash(text: str) -> str:
    """80/10/10 for a corpus with no official split. Case, spacing and punctuation make no difference."""
    letters = re.sub(r"\W", "", text.lower())
    return {0: "test", 1: "dev"}.get(int(hashlib.sha256(letters.encode()).hexdigest(), 16) % 10, "train")
