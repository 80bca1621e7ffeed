"""From texts to assessments: prepare each text, score its windows, gather its signals, and decide."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from tonedown.contract.categories import ALLOWED_TERM, CLASSES, QUOTATION, UNSCORABLE
from tonedown.detect import padding
from tonedown.detect.decide import Assessment, decide
from tonedown.detect.labels import label_of, label_signals
from tonedown.detect.plain_words import PlainWords
from tonedown.detect.prepare import PreparedText, Window, prepare
from tonedown.detect.rules import Rules
from tonedown.detect.scores import Scorer, WindowScores
from tonedown.text import markup
from tonedown.text.markup.page import Page

TOO_LONG = "too_long"  # a signal beside `unscorable`, for a text with more windows than the limit
_LONG_CHARS = 2_000
_Scores = dict[Window, WindowScores | None]


def _highest(windows: Sequence[dict[str, float]]) -> dict[str, float]:
    if len(windows) == 1:
        return windows[0]
    names = dict.fromkeys(name for window in windows for name in window)
    return {name: max(window.get(name, 0.0) for window in windows) for name in names}


def _score_signals(text: PreparedText, scores: _Scores) -> dict[str, float] | None:
    """Return the signals that the members give, or None if they failed on one of the windows."""
    windows = [scored for window in text.windows if (scored := scores[window])]
    if len(windows) < len(text.windows):
        return None
    if not windows:
        return {}
    labels = label_signals(*(window["scores"] for window in windows))
    return _highest([window["categories"] | window["topics"] for window in windows]) | labels


class Detector:
    """`reader` is needed if the policy has rules in plain words."""

    def __init__(
        self, scorer: Scorer, rules: Rules, max_windows: float = math.inf, reader: PlainWords | None = None
    ) -> None:
        self.scorer, self.rules, self.language, self._max_windows = scorer, rules, rules.language, max_windows
        self.reader = reader if rules.policy.plain_rules else None

    def page(self, text: str) -> Page:
        return markup.read(text, self.rules.policy.markup, self.language)

    def prepare(self, text: str, own_words: bool = False) -> PreparedText:
        return prepare(self.page(text), self.scorer, self.rules.terms, own_words)

    async def judge(self, texts: Sequence[str], own_words: bool = False) -> list[Assessment]:
        """Return an assessment for each text. With `own_words`, what the texts quote is left out."""
        prepared = {}
        for text in dict.fromkeys(texts):
            if len(set((item := self.prepare(text, own_words)).windows)) <= self._max_windows:
                prepared[text] = item
            if len(text) > _LONG_CHARS:
                await asyncio.sleep(0)  # let heartbeats through
        (prepared, scores), breaches = await asyncio.gather(self._read(prepared, {}), self._breaches(prepared))
        assessed = {text: self._assess(item, scores, breaches[text]) for text, item in prepared.items()}
        # Only a post that its scores hold is scored again without its quotations, to learn whose words decided.
        own = {
            text: prepare(item.page, self.scorer, self.rules.terms, own_words=True)
            for text, item in prepared.items()
            if item.page.has_other_words and not own_words and _held_by_scores(assessed[text])
        }
        own_breaches = await self._breaches(own)
        own, scores = await self._read(own, scores)
        for text, item in own.items():
            if (signals := _score_signals(item, scores)) is not None:
                assessed[text] = self._assess(prepared[text], scores, breaches[text], signals | own_breaches[text])
        return [assessed.get(text) or decide({UNSCORABLE: 1, TOO_LONG: 1}, self.rules) for text in texts]

    async def _breaches(self, texts: dict[str, PreparedText]) -> dict[str, dict[str, float]]:
        """Return the signals of the rules in plain words, each from the window in which it is highest."""
        if not self.reader:
            return {text: {} for text in texts}
        windows = [window.text for item in texts.values() for window in item.windows]
        found = await self.reader.signals(windows, self.rules.policy.plain_rules)
        return {text: _highest([found[window.text] for window in item.windows]) for text, item in texts.items()}

    async def _read(self, texts: dict[str, PreparedText], known: _Scores) -> tuple[dict[str, PreparedText], _Scores]:
        """Score the texts, and again without any padding. Return the texts with those windows added, and all scores."""
        scores = await self._score((window for item in texts.values() for window in item.windows), known)
        suspects = {text: found for text, item in texts.items() if (found := padding.suspects(item.windows, scores))}
        if not suspects:
            return texts, scores
        by_sentence = await self._score(chain(*chain(*suspects.values())), {}, rough=True)
        unpadded = {text: padding.unpadded(found, by_sentence) for text, found in suspects.items()}
        added = {text: texts[text]._replace(windows=[*texts[text].windows, *unpadded[text]]) for text in unpadded}
        return texts | added, await self._score(chain(*unpadded.values()), scores)

    async def _score(self, windows: Iterable[Window], known: _Scores, rough: bool = False) -> _Scores:
        """Return the known scores with those of the other windows."""
        new = defaultdict[str, list[Window]](list)
        for window in dict.fromkeys(window for window in windows if window not in known):
            new[window.language].append(window)
        answers = await asyncio.gather(*(self.scorer.score([w.text for w in new[code]], code, rough) for code in new))
        return known | dict(zip(chain(*new.values()), chain(*answers), strict=True))

    def _severity(self, window: WindowScores) -> tuple[int, float]:
        """Rank by the label, and then by its score. Among neutral windows, the least neutral ranks highest."""
        label = label_of(label_signals(window["scores"]), self.rules.policy)
        return CLASSES.index(label), -window["scores"][label] if label == "neutral" else window["scores"][label]

    def _assess(
        self,
        text: PreparedText,
        scores: _Scores,
        breaches: dict[str, float],
        own_signals: dict[str, float] | None = None,
    ) -> Assessment:
        if (signals := _score_signals(text, scores)) is None:
            return decide({UNSCORABLE: 1}, self.rules)
        signals |= breaches
        for kind in self.rules.kinds:
            signals |= kind.signals(text)
        if text.has_allowed_term:
            signals[ALLOWED_TERM] = 1
        if text.page.has_other_words:
            signals[QUOTATION] = 1
        assessment = decide(signals, self.rules, own_signals)
        if not (windows := [scored for window in text.windows if (scored := scores[window])]):
            return assessment
        worst = max(windows, key=self._severity) if len(windows) > 1 else windows[0]
        categories = _highest([window["categories"] for window in windows])
        return assessment._replace(
            scores=worst["scores"], members=worst["members"], categories=categories, language=text.language
        )


def _held_by_scores(assessment: Assessment) -> bool:
    return any(rule["action"] != "allow" and rule["score"] is not None for rule in assessment.fired)
