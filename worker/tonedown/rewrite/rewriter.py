"""From flagged posts to suggestions or refusals."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from tonedown.contract.digest import digest, source_digest
from tonedown.contract.errors import TryAgain
from tonedown.contract.messages import Edit, Outcome, Refusal, RefusedFor, Span
from tonedown.contract.models import Models
from tonedown.contract.settings import Settings
from tonedown.detect.detector import Detector, Judgement
from tonedown.rewrite import blame, diff, harm, strategies
from tonedown.rewrite.gate import LEAST_SIMILARITY, Gate
from tonedown.rewrite.search import Attempt, search
from tonedown.rewrite.sentences import Sentence, split
from tonedown.text.identify import identify
from tonedown.text.language import Language
from tonedown.text.markup import Page

_MOST_SPANS = 200


def _refused(reason: Refusal, spans: list[Span], refused_for: RefusedFor | None = None) -> Outcome:
    return {
        "status": "no_safe_rewrite",
        "reason": reason,
        "refused_for": refused_for,
        "suggestion": None,
        "edits": [],
        "spans": spans[:_MOST_SPANS],
        "strategy": None,
        "scores": None,
        "similarity": None,
    }


def refuse_unread(text: str, reason: Refusal, language: Language) -> Outcome:
    """No model runs, so the spans come from the lexicon."""
    words = ((found, language.lexicon.scores.get(found[0].lower(), 0)) for found in re.finditer(r"\w+", text))
    return _refused(reason, [{"start": w.start(), "end": w.end(), "score": score} for w, score in words if score > 0.8])


class _Post:
    def __init__(self, page: Page, language: Language) -> None:
        self.text, self.quoted, self.language = page.text, page.quoted, language
        self.places = split(page.text, language, page)
        self.sentences = [Sentence(page.text[start:end], language) for start, end in self.places]
        self.refusal: Refusal | None = None
        self.refused_for: RefusedFor | None = None
        self.attempts: dict[int, Attempt] = {}
        self.dropped: set[int] = set()

    def plan(self, whole: Judgement, parts: Sequence[Judgement], triggered: Sequence[str]) -> None:
        """Choose the sentences to change, or refuse. `triggered` is the verdict's."""
        for sentence, judgement in zip(self.sentences, parts, strict=True):
            if judgement.decision == "flag":
                sentence.suspect_most()
        if not any(sentence.offending for sentence in self.sentences) and self.sentences:
            max(self.sentences, key=lambda s: max((word.score for word in s.words), default=0)).suspect_most(0.01)
        self.dropped = {index for index, sentence in enumerate(self.sentences) if harm.only_abuse(sentence)}
        others = [s for index, s in enumerate(self.sentences) if index not in self.dropped and s.words]
        judged = [(self.sentences, whole), *(([s], part) for s, part in zip(self.sentences, parts, strict=True))]
        hate = any(j.scores and harm.hateful(sentences, j.scores, self.language) for sentences, j in judged)
        self.refused_for = harm.beyond_wording([*triggered, *whole.triggered])
        if not self.refused_for and (hate or any(map(harm.threatens, self.sentences))):
            self.refused_for = "hate" if hate else "threat"
        if self.refused_for or not any(word.spoken for sentence in others for word in sentence.words):
            self.refusal, self.refused_for = "message_is_the_harm", self.refused_for or "abuse"
        elif any(part.decision == "flag" and part.language not in (None, self.language.code) for part in parts):
            self.refusal, self.refused_for = "still_flagged", "language"
        elif any(part.decision == "flag" and not s.offending for s, part in zip(self.sentences, parts, strict=True)):
            self.refusal = "still_flagged"
        else:
            self.attempts = {
                i: Attempt(s) for i, s in enumerate(self.sentences) if s.offending and i not in self.dropped
            }

    def _removal(self, index: int) -> list[Edit]:
        """Remove a sentence that is nothing but abuse, and the spaces beside it. Its mentions and links stay."""
        (start, end), sentence = self.places[index], self.sentences[index]
        if kept := [sentence.text[word.start : word.end] for word in sentence.words if word.protected]:
            return diff.edits_between(sentence.text, " ".join(kept), start)
        if self.dropped.issuperset(range(index, len(self.places))):
            start = max(len(self.text[:start].rstrip(" ")), self.places[index - 1][1])
        else:
            end = len(self.text) - len(self.text[end:].lstrip(" "))
        return [{"start": start, "end": end, "replacement": ""}]

    def edits(self) -> list[Edit]:
        edits = []
        for index, (start, _) in enumerate(self.places):
            if index in self.dropped:
                edits += self._removal(index)
            elif attempt := self.attempts.get(index):
                edits += diff.edits_between(attempt.original.text, attempt.text, start)
        return edits

    def touches_quoted(self, place: Edit | Span) -> bool:
        return any(start < place["end"] and place["start"] < end for start, end in self.quoted)

    def spans(self) -> list[Span]:
        spans: list[Span] = []
        for (offset, _), sentence in zip(self.places, self.sentences, strict=True):
            blamed = sentence.blamed
            for index in blamed:
                word = sentence.words[index]
                if index - 1 in blamed:
                    spans[-1] |= {"end": offset + word.end, "score": max(spans[-1]["score"], word.score)}
                else:
                    spans.append({"start": offset + word.start, "end": offset + word.end, "score": word.score})
        return [span for span in spans if not self.touches_quoted(span)]


class Rewriter:
    def __init__(self, detector: Detector, models: Models, settings: Settings) -> None:
        self.detector, self._models, self._settings = detector, models, settings
        self._strategies = strategies.named(settings.strategies)
        if trouble := strategies.lacking(settings.strategies, models.versions):
            raise TryAgain("triton", trouble)
        versions = [models.versions[name] for name in strategies.models_for(settings.strategies)]
        added = [strategy.source for strategy in self._strategies.values()]
        sources = source_digest(Path(__file__).parent, detector.language.folder, *added)
        self.version = digest(
            sources, detector.scorer.version, versions, [*self._strategies], settings.rewrite_max_chars
        )

    async def rewrite(self, texts: Sequence[str]) -> list[Outcome]:
        deadline = time.monotonic() + self._settings.rewrite_timeout
        gate = Gate(self.detector, self._models)
        pages = [self.detector.page(t) for t in dict.fromkeys(texts) if len(t) <= self._settings.rewrite_max_chars]
        foreign = {page.text: refusal for page in pages if (refusal := await self._foreign(page))}
        posts = [_Post(page, self.detector.language) for page in pages if page.text not in foreign]
        sentences = [sentence for post in posts for sentence in post.sentences]
        await gate.mark(sentences)
        await gate.judge([item.text for items in (posts, sentences) for item in items])
        quoting = [post.text for post in posts if post.quoted]
        verdicts = dict(zip(quoting, await self.detector.judge(quoting), strict=True))
        for post in posts:
            whole, *parts = await gate.judge([post.text, *(sentence.text for sentence in post.sentences)])
            post.plan(whole, parts, verdicts.get(post.text, whole).triggered)
        attempts = [attempt for post in posts for attempt in post.attempts.values()]
        await search(attempts, self._strategies, gate, self._models, deadline)
        outcomes = foreign | await self._outcomes(posts, gate)
        return [outcomes.get(text) or refuse_unread(text, "too_long", self.detector.language) for text in texts]

    async def _foreign(self, page: Page) -> Outcome | None:
        """The refusal for a post whose own words are not in the language that the strategies write."""
        home = self.detector.language
        guess = identify(page.own(" "), home)
        if guess.read_as == home.code or not (guess.code or self.detector.scorer.multilingual):
            return None
        return _refused("still_flagged", await blame.spans(page, guess.read_as, self.detector), "language")

    async def _outcomes(self, posts: Sequence[_Post], gate: Gate) -> dict[str, Outcome]:
        """Put the sentences back, and pass each post through the gate as a whole."""
        for post in posts:
            refusals = [attempt.refusal for attempt in post.attempts.values() if attempt.refusal]
            post.refusal = post.refusal or next(iter(sorted(refusals, key=lambda r: r != "message_is_the_harm")), None)
        outcomes = {post.text: _refused(post.refusal, post.spans(), post.refused_for) for post in posts if post.refusal}
        edits = {post: post.edits() for post in posts if not post.refusal}
        pairs = [(post.text, diff.apply(post.text, changes)) for post, changes in edits.items()]
        judgements, cosines = await gate.judge([new for _, new in pairs]), await gate.similarity(pairs)
        for post, (_, new), judgement, cosine in zip(edits, pairs, judgements, cosines, strict=True):
            used = {attempt.strategy for attempt in post.attempts.values()}
            tried = [name for name in self._strategies if name in used] or [next(iter(self._strategies))]
            held = judgement.label != "neutral" or judgement.decision != "allow"
            if new == post.text or held or harm.beyond_wording(judgement.triggered):
                outcomes[post.text] = _refused("still_flagged", post.spans())
            elif cosine < LEAST_SIMILARITY or any(map(post.touches_quoted, edits[post])):
                outcomes[post.text] = _refused("meaning_lost", post.spans())
            else:
                outcomes[post.text] = {
                    "status": "suggested",
                    "reason": None,
                    "refused_for": None,
                    "suggestion": new,
                    "edits": edits[post],
                    "spans": post.spans()[:_MOST_SPANS],
                    "strategy": tried[-1],
                    "scores": judgement.scores,
                    "similarity": cosine,
                }
        return outcomes
