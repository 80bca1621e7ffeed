"""Take the padding out of a window: friendly sentences, which lower the scores of a harmful one beside them.

The other sentences stay together. Judged one by one, they lose the context that shows many of them to be harmless.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from tonedown.detect.prepare import Window
from tonedown.detect.scores import WindowScores
from tonedown.text.markup.page import masked
from tonedown.text.markup.quotations import quotations

_SENTENCE = re.compile(r"""\S.*?(?:[.!?؟।]["')]?(?= )|[。!?](?=[^ -~])|\Z)""")
_SUSPECT = 0.03  # padding does not bring a harmful window's highest score below this
_FRIENDLY = 0.025  # no rough score of a friendly sentence reaches this
_MIN_WINDOW_BYTES, _MIN_PADDING_BYTES = 100, 60
_MOST_SUSPECTS = 8  # of one post's windows; with no limit, a long post would cost over twice as much

_Scores = Mapping[Window, WindowScores | None]


def _harm(scored: WindowScores) -> float:
    """Return the highest score of any harm. Spam does not count, since compliments resemble it."""
    harms = [score for name, score in scored["categories"].items() if name != "spam"]
    return max([1 - scored["scores"]["neutral"], *harms])


def _is_friendly(scored: WindowScores | None) -> bool:
    return scored is not None and _harm(scored) < _FRIENDLY


def _sentences(window: Window) -> list[Window]:
    """Return a window's sentences. A quotation stays whole, and in its sentence."""
    matches = _SENTENCE.finditer(masked(window.text, quotations(window.text), "x"))
    return [Window(window.text[match.start() : match.end()], window.language) for match in matches]


def suspects(windows: Iterable[Window], scores: _Scores) -> list[list[Window]]:
    """Return the sentences of each of a post's windows that may be padded, beginning with the most harmful."""
    long = (window for window in windows if len(window.text.encode()) > _MIN_WINDOW_BYTES)
    harms = {window: harm for window in long if (scored := scores[window]) and (harm := _harm(scored)) >= _SUSPECT}
    split = map(_sentences, sorted(harms, key=harms.__getitem__, reverse=True))
    return list(islice((sentences for sentences in split if len(sentences) > 1), _MOST_SUSPECTS))


def unpadded(windows: Iterable[list[Window]], scores: _Scores) -> list[Window]:
    """Return what is left of each padded window without its friendly sentences, which must have been scored."""
    left = []
    for sentences in windows:
        friendly = [sentence for sentence in sentences if _is_friendly(scores[sentence])]
        text = " ".join(sentence.text for sentence in sentences if sentence not in friendly)
        if text and sum(len(sentence.text.encode()) + 1 for sentence in friendly) >= _MIN_PADDING_BYTES:
            left.append(Window(text, sentences[0].language))
    return left
