"""The models that every candidate must satisfy."""

from collections.abc import Sequence

from tonedown.contract.messages import Refusal
from tonedown.contract.models import CRITIC, SIMILARITY, TAGGER, Models
from tonedown.detect.detector import Detector, Judgement
from tonedown.rewrite import critic, harm
from tonedown.rewrite.critic import Opinion
from tonedown.rewrite.sentences import Sentence

LEAST_SIMILARITY = 0.3


class Gate:
    """For one batch: it remembers what it has asked the models."""

    def __init__(self, detector: Detector, models: Models) -> None:
        self._detector, self._models, self._language = detector, models, detector.language
        self._judged: dict[str, Judgement] = {}
        self._cosines: dict[str, float | None] = {}
        self._opinions: dict[str, Opinion | None] = {}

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

    async def opinions(self, questions: Sequence[str]) -> list[Opinion]:
        """The critic's. It does not see the policy's allowed terms."""
        asked = [self._detector.rules.without_allowed(question) for question in questions]
        new = [question for question in dict.fromkeys(asked) if question not in self._opinions]
        self._opinions |= zip(new, await self._models.run(CRITIC, new), strict=True)
        return [self._opinions[question] or critic.WORST for question in asked]

    async def mark(self, sentences: Sequence[Sentence]) -> None:
        texts = list(dict.fromkeys(sentence.cleaned for sentence in sentences if sentence.words))
        tags = dict(zip(texts, await self._models.run(TAGGER, texts), strict=True))
        for sentence in sentences:
            sentence.mark(tags.get(sentence.cleaned), self._detector.rules)

    async def check(self, pairs: Sequence[tuple[str, str]]) -> list[Refusal | None]:
        """By the members and the similarity model. Each pair is a text as it was written, and a candidate."""
        judgements, cosines = await self.judge([new for _, new in pairs]), await self.similarity(pairs)
        clear = (harm.allowed(judgement) and not harm.left_in(judgement) for judgement in judgements)
        return [
            "still_flagged" if not passes else "meaning_lost" if cosine < LEAST_SIMILARITY else None
            for passes, cosine in zip(clear, cosines, strict=True)
        ]
