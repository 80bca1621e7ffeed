"""The gate that every candidate passes, with the cheapest checks first."""

from collections.abc import Sequence
from typing import NamedTuple

from tonedown.contract.messages import Refusal
from tonedown.contract.models import SIMILARITY, TAGGER, Models
from tonedown.detect.detector import Detector, Judgement
from tonedown.rewrite import fidelity, harm
from tonedown.rewrite.sentences import Sentence

LEAST_SIMILARITY = 0.4
_LEAST_NEUTRAL = 0.8  # a sentence that only just escapes the flag usually keeps its insult


def _allowed(judgement: Judgement) -> bool:
    """A sentence of slang may look foreign, which is for the whole post to decide."""
    clear = judgement.scores is not None and judgement.scores["neutral"] >= _LEAST_NEUTRAL
    held = {"hate", "offensive", "borderline", "blocklist"}.intersection(judgement.reasons)
    return clear and not held and not harm.beyond_wording(judgement.triggered)


class Checked(NamedTuple):
    candidate: Sentence
    refusal: Refusal | None


class Gate:
    """For one batch: it remembers what it has asked the models."""

    def __init__(self, detector: Detector, models: Models) -> None:
        self._detector, self._models, self._language = detector, models, detector.language
        self._judged: dict[str, Judgement] = {}
        self._cosines: dict[str, float | None] = {}

    async def judge(self, texts: Sequence[str]) -> list[Judgement]:
        """By the writer's own words, which are all that a rewrite may change."""
        new = [text for text in texts if text not in self._judged]
        self._judged |= zip(new, await self._detector.judge(new, own_words=True), strict=True)
        return [self._judged[text] for text in texts]

    async def similarity(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        lines = [f"{self._language.clean(old)}\n{self._language.clean(new)}" for old, new in pairs]
        new = [line for line in lines if line not in self._cosines]
        self._cosines |= zip(new, await self._models.run(SIMILARITY, new), strict=True)
        return [self._cosines[line] or 0.0 for line in lines]

    async def mark(self, sentences: Sequence[Sentence]) -> None:
        texts = list(dict.fromkeys(sentence.cleaned for sentence in sentences if sentence.words))
        tags = dict(zip(texts, await self._models.run(TAGGER, texts), strict=True))
        for sentence in sentences:
            sentence.mark(tags.get(sentence.cleaned), self._detector.rules)

    async def check(self, pairs: Sequence[tuple[Sentence, str]]) -> list[Checked]:
        """Each pair is a sentence as the author wrote it, and a candidate to replace it."""
        candidates = [Sentence(text, self._language) for _, text in pairs]
        refusals: list[Refusal | None] = ["meaning_lost"] * len(pairs)
        left = [i for i, (original, _) in enumerate(pairs) if fidelity.faithful(original, candidates[i])]
        await self.mark([candidates[i] for i in left])
        left = [i for i in left if fidelity.fluent(pairs[i][0], candidates[i])]
        cosines = await self.similarity([(pairs[i][0].text, candidates[i].text) for i in left])
        left = [i for i, cosine in zip(left, cosines, strict=True) if cosine >= LEAST_SIMILARITY]
        for i in left:
            refusals[i] = "still_flagged"
        left = [i for i in left if not candidates[i].offending]
        for i, judgement in zip(left, await self.judge([candidates[i].text for i in left]), strict=True):
            if judgement.scores and (
                harm.hateful([candidates[i]], judgement.scores, self._language) or harm.threatens(candidates[i])
            ):
                refusals[i] = "message_is_the_harm"
            elif _allowed(judgement):
                refusals[i] = None
        return [Checked(*pair) for pair in zip(candidates, refusals, strict=True)]
