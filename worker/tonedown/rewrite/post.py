"""A flagged post on its way through the rewriter: its passages, its candidates, and where it ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tonedown.contract.messages import ClassScores, Edit, RefusedFor
from tonedown.contract.models import Generation
from tonedown.detect.decide import Assessment
from tonedown.detect.detector import Detector
from tonedown.rewrite import diff
from tonedown.rewrite.sentences import Sentence, sentences_of
from tonedown.text.identify import identify

MAX_CANDIDATES = 4  # for a post and a strategy
_MAX_PASSAGE_CHARS = 160  # unless the passage is one sentence
# The steps at which a post can be left without a suggestion, in their order.
Step = Literal["harm", "not its wording", "language", "timeout", "no proposal", "exact checks", "policy", "confidence"]


@dataclass
class Passage:
    start: int
    text: str
    whole: bool  # it holds all of the writer's own sentences
    plain: str  # the text with its disguised rude words spelt out
    generation: Generation | None = None  # None for a language that the generator does not read
    needs_rewrites: bool = True  # the generator has not been asked for any, or must be asked for more


@dataclass
class Candidate:
    text: str  # the whole post
    edits: list[Edit]
    strategy: str
    log_probability: float | None  # by the generator, if it wrote all of it
    scores: ClassScores | None = None
    similarity: float = 0.0
    features: dict[str, float] = field(default_factory=dict)  # what its confidence is computed from
    confidence: float = 0.0


class FlaggedPost:
    def __init__(self, text: str, verdict: Assessment, detector: Detector) -> None:
        self.text, self.page, self.verdict, primary = text, detector.page(text), verdict, detector.language
        guess = identify(self.page.own(" "), primary)
        self.language = guess.read_as if guess.code or detector.scorer.multilingual else primary.code
        self.english = self.language == primary.code
        self.sentences = sentences_of(self.page)
        self.passages: list[Passage] = []
        self.candidates: list[Candidate] = []  # those that the policy allows, most confident first
        self.shortfall = 0.0  # by how much the best of them missed the least confidence, if it did
        self.strategy_failed = False  # a strategy could not be asked, so a refusal must not be cached
        self.lost_at: Step | None = None
        self.refused_for: RefusedFor | None = None

    @property
    def is_one_passage(self) -> bool:
        return len(self.text) <= _MAX_PASSAGE_CHARS and not self.page.blocks

    def _passages_around(self, offending: set[int]) -> list[list[int]]:
        """Return runs of sentences, each with one that offends and with its neighbours as far as they fit."""
        runs: list[list[int]] = []
        for index in sorted({near for at in offending for near in range(max(at - 1, 0), at + 2)}):
            if index == len(self.sentences):
                break
            start = self.sentences[runs[-1][0] if runs else index].start
            end = self.sentences[index].start + len(self.sentences[index].text)
            parted = end - start > _MAX_PASSAGE_CHARS or any(start <= block < end for block, _ in self.page.blocks)
            if runs and runs[-1][-1] == index - 1 and not parted:
                runs[-1].append(index)
            else:
                runs.append([index])
        return [run for run in runs if offending.intersection(run)]

    def cut_passages(self, offending: set[int]) -> None:
        for run in self._passages_around(offending):
            first, last = self.sentences[run[0]], self.sentences[run[-1]]
            text = self.text[first.start : last.start + len(last.text)]
            spelt_out = [edit for at in run for edit in self.sentences[at].undisguised(first.start)]
            self.passages.append(
                Passage(first.start, text, len(run) == len(self.sentences), diff.apply(text, spelt_out))
            )

    def touches_quoted(self, start: int, end: int) -> bool:
        return any(low < end and start < high for low, high in self.page.quoted)

    def edits(self, part: Passage | Sentence, new: str) -> list[Edit]:
        """Return the edits that put a text in a part's place. An empty one takes the spaces after the part with it."""
        rest = self.text[part.start + len(part.text) :]
        return diff.edits_between(part.text + " " * (0 if new else len(rest) - len(rest.lstrip(" "))), new, part.start)


async def find_passages(posts: Sequence[FlaggedPost], detector: Detector) -> None:
    """Give each post its passages. A short post is one; in a long one, the members say which sentences offend."""
    texts = [sentence.text for post in posts if not post.is_one_passage for sentence in post.sentences]
    assessments = dict(zip(texts, await detector.judge(texts, own_words=True), strict=True))
    for post in posts:
        if post.is_one_passage:
            post.cut_passages(set(range(len(post.sentences))))
            continue
        own = [assessments[sentence.text] for sentence in post.sentences]
        neutral = [result.scores["neutral"] if result.scores else 1.0 for result in own]
        held = {at for at, result in enumerate(own) if any(rule["score"] is not None for rule in result.fired)}
        post.cut_passages(held or {at for at, score in enumerate(neutral) if score == min(neutral)})
