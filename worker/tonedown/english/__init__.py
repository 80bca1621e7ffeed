"""All that is true of English alone. The layers below are handed it as a value, and never import it."""

from pathlib import Path

from tonedown.english.grammar import GRAMMAR
from tonedown.english.lexicon import LEXICON
from tonedown.text.language import Language
from tonedown.text.words import WordList

_FOLDER = Path(__file__).parent

ENGLISH = Language("en", _FOLDER, WordList(_FOLDER / "words.txt"), "something", LEXICON, GRAMMAR)
