"""Match feedback to the version of the post that it is about, so that no ruling passes to a later edit."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, Self

from tonedown.config.settings import Settings
from tonedown.contract.feedback import Feedback, read_feedback
from tonedown.history import stored
from tonedown.history.erasures import Erasures, known_at
from tonedown.history.stored import Message


class Matched(NamedTuple):
    feedback: Feedback
    verdicts: list[Message]  # of its version; none if the topic does not hold that version
    timestamp: int  # the feedback's, in milliseconds


class Matches(NamedTuple):
    """The latest of each part of the feedback on each version, and the feedback that fits several versions."""

    rulings: list[Matched]
    answers: list[Matched]  # what authors did with their rewrites
    ambiguous: list[Matched]  # each with the verdicts of all the versions that it fits


class FeedbackIndex:
    """An index of the verdicts that feedback names. Give it every stored verdict with `add`, then call `match`."""

    def __init__(self, timed: Iterable[tuple[int, Feedback]], settings: Settings) -> None:
        self._timed, self._settings = sorted(timed, key=lambda pair: pair[0]), settings
        self._names = {name for _, feedback in self._timed for name in (feedback.id, feedback.verdict_id) if name}
        self._by_post, self._by_verdict = defaultdict[str, list[Message]](list), dict[str, Message]()

    @classmethod
    async def load(cls, settings: Settings) -> Self:
        """Read the feedback topic. Where there is no such topic, no feedback has been given."""
        batches = stored.optional_records(settings, settings.feedback_topic)
        return cls([timed async for batch in batches for timed in read_feedback(batch)], settings)

    @property
    def keys_without_ids(self) -> set[str]:
        """Return the Kafka keys of the feedback that names a post by its text alone."""
        return {feedback.key for _, feedback in self._timed if not (feedback.id or feedback.verdict_id)}

    @property
    def needs_verdicts(self) -> bool:
        return bool(self._names)

    def add(self, verdicts: Iterable[Message]) -> None:
        """Take verdicts, each post's oldest first. Once one of a post's is named, its later ones are kept too."""
        for verdict in verdicts:
            if verdict["id"] in self._names or verdict["verdict_id"] in self._names:
                self._names.add(verdict["id"])
                self._by_post[verdict["id"]].append(verdict)
                self._by_verdict[verdict["verdict_id"]] = verdict

    def _texts(self, verdict: Message) -> tuple[str, ...]:
        texts = stored.texts_of(verdict, self._settings)
        return tuple(texts[field] for field in sorted(texts, key=str))

    def _version(self, verdict: Message) -> Hashable:
        """Return a key for the post's version. Records with the same text share one; with no text, none do."""
        return verdict["id"], self._texts(verdict) or stored.source_of(verdict)

    def _candidates(self, feedback: Feedback, timestamp: int) -> list[Message]:
        if feedback.verdict_id:
            return [named] if (named := self._by_verdict.get(feedback.verdict_id)) else []
        verdicts = self._by_post.get(feedback.id or "", [])
        if feedback.text and any(map(self._texts, verdicts)):
            verdicts = [verdict for verdict in verdicts if feedback.text in self._texts(verdict)]
            if len(set(map(self._version, verdicts))) <= 1:
                return verdicts
        return [verdict for verdict in verdicts if known_at(verdict) <= timestamp]

    def _standing(self, erased: Erasures) -> Iterator[tuple[int, Feedback]]:
        """Yield the feedback that has not been undone, each ruling once, and without the words of what is erased."""
        passed = {feedback.undoes for _, feedback in self._timed if not feedback.advisory} - {None}
        for timestamp, feedback in self._timed:
            if feedback.undoes or feedback.ruling_id in passed:
                continue
            if feedback.ruling_id and not feedback.advisory:
                passed.add(feedback.ruling_id)
            if not erased.cover_feedback(timestamp, feedback):
                yield timestamp, feedback
            elif feedback.verdict_id or not feedback.text:
                yield timestamp, feedback.model_copy(update={"text": None, "note": None})

    def match(self, erased: Erasures | None = None) -> Matches:
        """Return the matches. `erased` must have seen the verdicts. Advisory feedback never replaces a ruling."""
        rulings, answers, ambiguous = dict[Hashable, Matched](), dict[Hashable, Matched](), []
        for timestamp, feedback in self._standing(erased or Erasures()):
            candidates = self._candidates(feedback, timestamp)
            versions = set(map(self._version, candidates))
            if len(versions) > 1:
                ambiguous.append(Matched(feedback, candidates, timestamp))
                continue
            version = versions.pop() if versions else (feedback.id or feedback.verdict_id, (feedback.text,))
            siblings = self._by_post[candidates[0]["id"]] if candidates else []
            matched = Matched(feedback, [other for other in siblings if self._version(other) == version], timestamp)
            outranked = feedback.advisory and version in rulings and not rulings[version].feedback.advisory
            if feedback.corrects and not outranked:
                rulings[version] = matched
            if feedback.rewrite:
                answers[version] = matched
        return Matches([*rulings.values()], [*answers.values()], ambiguous)
