"""A flagged post as its sentences: which to change, which to remove, and the edits and spans that come of it."""

from collections.abc import Sequence

from tonedown.contract.messages import Edit, Refusal, RefusedFor, Span
from tonedown.detect.detector import Judgement
from tonedown.rewrite import diff, harm
from tonedown.rewrite.critic import ABUSE, UNCIVIL, Opinion
from tonedown.rewrite.masked import Masked, contexts
from tonedown.rewrite.search import Attempt
from tonedown.rewrite.sentences import Sentence, split
from tonedown.text.identify import identify
from tonedown.text.language import Language
from tonedown.text.markup import Page

_READ_TOGETHER = 400  # characters; a threat may take two sentences to make
# By the critic:
_RUDE = 0.9  # a sentence must change
_RUDE_WITH_A_WORD = 0.4  # the same, where the tagger blames a word too
_BARE_ABUSE = 0.8  # it is removed
_MOSTLY_ABUSE = 0.3  # it is removed if no candidate will do


class Post:
    def __init__(self, page: Page, language: Language) -> None:
        self.text, self.quoted = page.text, page.quoted
        self.places = split(page.text, language, page)
        self.sentences = [Sentence(page.text[start:end], language) for start, end in self.places]
        for sentence, context in zip(self.sentences, contexts(self.sentences), strict=True):
            sentence.context = context
        guesses = (identify(sentence.text, language).code for sentence in self.sentences)
        self.foreign = {index for index, code in enumerate(guesses) if code not in (None, language.code)}
        self.refusal: Refusal | None = None
        self.refused_for: RefusedFor | None = None
        self.attempts: dict[int, Attempt] = {}
        self._dropped: set[int] = set()
        self._abuse: dict[int, float] = {}  # of each rude sentence

    def questions(self) -> list[str]:
        """For the critic: each sentence, and then a short post as a whole."""
        parts = [Masked(sentence).text for sentence in self.sentences]
        return [*parts, " ".join(parts)] if len(self.text) <= _READ_TOGETHER else parts

    def plan(self, verdict: Judgement, opinions: Sequence[Opinion]) -> None:
        """Choose the sentences to change, or refuse."""
        own = {i: s for i, s in enumerate(self.sentences) if s.spoken and i not in self.foreign}
        rudeness = {i: 1.0 if any(w.blocked for w in s.words) else opinions[i][UNCIVIL] for i, s in own.items()}
        rude = [i for i, s in own.items() if rudeness[i] >= (_RUDE_WITH_A_WORD if s.offending else _RUDE)]
        if own and not rude and not self.foreign:
            rude = [max(own, key=rudeness.__getitem__)]
        for index in rude:
            own[index].suspect_most()
        self._abuse = {index: opinions[index][ABUSE] for index in rude}
        self._dropped = {index for index in rude if self._abuse[index] >= _BARE_ABUSE}
        self.refused_for = harm.beyond_wording(verdict, opinions) or (ABUSE if self._pointless else None)
        if self.refused_for:
            self.refusal = "message_is_the_harm"
        else:
            self.attempts = {index: Attempt(own[index]) for index in rude if index not in self._dropped}

    @property
    def _pointless(self) -> bool:
        return not any(s.spoken for index, s in enumerate(self.sentences) if index not in self._dropped)

    def settle(self) -> None:
        """After the search: remove or refuse where it found nothing."""
        failed = {index: attempt.refusal for index, attempt in self.attempts.items() if not attempt.best}
        if "timeout" in failed.values():
            self.refusal = "timeout"
        elif needed := [refusal for index, refusal in failed.items() if self._abuse[index] < _MOSTLY_ABUSE]:
            self.refusal = needed[0]
        elif failed:
            self._dropped |= failed.keys()
            self.refusal, self.refused_for = ("message_is_the_harm", ABUSE) if self._pointless else (None, None)

    def _removal(self, index: int) -> list[Edit]:
        """Remove a sentence that is nothing but abuse, and the spaces beside it. Its mentions and links stay."""
        (start, end), sentence = self.places[index], self.sentences[index]
        if kept := [sentence.text[low:high] for low, high, _ in sorted(sentence.fixed)]:
            return diff.edits_between(sentence.text, " ".join(kept), start)
        if self._dropped.issuperset(range(index, len(self.places))):
            start = max(len(self.text[:start].rstrip(" ")), self.places[index - 1][1])
        else:
            end = len(self.text) - len(self.text[end:].lstrip(" "))
        return [{"start": start, "end": end, "replacement": ""}]

    def edits(self) -> list[Edit]:
        edits = []
        for index, (start, _) in enumerate(self.places):
            if index in self._dropped:
                edits += self._removal(index)
            elif (attempt := self.attempts.get(index)) and attempt.best:
                edits += diff.edits_between(attempt.original.text, attempt.best.sentence.text, start)
        return edits

    def touches_quoted(self, place: Edit | Span) -> bool:
        return any(start < place["end"] and place["start"] < end for start, end in self.quoted)

    def spans(self) -> list[Span]:
        """In a rude sentence where no word stands out, all its words."""
        spans: list[Span] = []
        for place, ((offset, _), sentence) in enumerate(zip(self.places, self.sentences, strict=True)):
            blamed = sentence.blamed or (sentence.spoken if place in self._abuse else [])
            for index in blamed:
                word = sentence.words[index]
                if index - 1 in blamed:
                    spans[-1] |= {"end": offset + word.end, "score": max(spans[-1]["score"], word.score)}
                else:
                    spans.append({"start": offset + word.start, "end": offset + word.end, "score": word.score})
        return [span for span in spans if not self.touches_quoted(span)]
