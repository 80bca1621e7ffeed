"""From records to verdicts, and from flagged posts to rewrites. Every front door runs this."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from tonedown import llm
from tonedown.behaviour.sighting import Sighting
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.categories import COPIES, DECISIONS, UNSCORABLE
from tonedown.contract.digest import digest
from tonedown.contract.errors import BadRecord, MissingText, Unscorable
from tonedown.contract.messages import Flagged, Refusal, Rewrite, TextRewrite, Verdict, timestamp_text
from tonedown.contract.models import Models
from tonedown.contract.records import Record
from tonedown.detect.decide import Assessment, decide
from tonedown.detect.detector import TOO_LONG, Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.plain_words import PlainWords
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.formats.posts import ParsedPost, PostReader, fallback_id
from tonedown.pipeline import compose
from tonedown.pipeline.behaviour import BehaviourStep
from tonedown.pipeline.cache import Cache, CachedScorer, judged, model_version
from tonedown.pipeline.policy_file import PolicyFile
from tonedown.rewrite import strategies
from tonedown.rewrite.calibration import Calibration
from tonedown.rewrite.results import refuse_unread
from tonedown.rewrite.rewriter import Rewriter

_Fields = dict[str | None, Assessment]
_LONG_BYTES = 2_000
_CHARS_A_WINDOW = 64  # prose in any script has more; a run of emoji, each spelt out as its name, has fewer
_EXPANDS = "with its emoji and symbols spelt out, the text is longer than TONEDOWN_MAX_TEXT_CHARS allows"


class ProcessedRecord(NamedTuple):
    """A record with its result. It has neither verdict nor error if it is a tombstone, or the settings skip it."""

    record: Record
    verdict: Verdict | None = None
    text: str = ""
    error: BadRecord | None = None
    others: Mapping[str, str] = {}  # the text of each further flagged field
    skipped: MissingText | None = None

    @property
    def flagged(self) -> Flagged | None:
        """Return the message for the rewriter, or None if the post is not flagged."""
        if self.verdict and self.verdict["decision"] == "flag":
            return compose.flagged(self.verdict, self.text, self.others)
        return None


def judged_at(post: Flagged) -> float:
    return datetime.fromisoformat(post["moderated_at"]).timestamp()


def _rules_of(post: ParsedPost, rules: Rules) -> Rules:
    return rules.of_channel(post.channel).for_html if post.html else rules.of_channel(post.channel)


def _severest(fields: _Fields) -> str | None:
    return max(fields, key=lambda name: DECISIONS.index(fields[name].decision))


def _cacheable(outcome: TextRewrite) -> bool:
    return outcome["reason"] != "timeout"


class Pipeline:
    """The moderation path. Making one checks the policy, format and strategies. Each call is given its models."""

    def __init__(self, settings: Settings, cache: Cache | None = None) -> None:
        self.settings, self._cache = settings, cache or Cache()
        self.policy_file, self.reader = PolicyFile(settings.policy, ENGLISH), PostReader(settings)
        self.behaviour = BehaviourStep(self.policy_file, self._cache.events)
        strategies.chosen(settings)
        if settings.rule_reader == "llm":
            llm.require(settings, "TONEDOWN_RULE_READER=llm")
        self._calibration = Calibration.load(settings.rewrite_calibration)

    @property
    def rules(self) -> Rules:
        return self.policy_file.rules

    @property
    def lacking_field(self) -> str | None:
        """Return a sentence on a part of the policy that can never apply, because its field is not set."""
        settings, rules = self.settings, self.rules
        if rules.policy.channel_names and not settings.channel_field:
            return f"{settings.policy} has channels, which no post is in until TONEDOWN_CHANNEL_FIELD is set"
        if (names := sorted(rules.widest_behaviour.keys() - {COPIES})) and not settings.author_field:
            return f"{settings.policy} has {' and '.join(names)}, which never fire until TONEDOWN_AUTHOR_FIELD is set"
        return None

    def _ensemble(self, models: Models) -> Ensemble:
        return Ensemble(models, self.rules.language, self.settings.cascade_at, self.settings.language_codes)

    def _reader(self, models: Models, rules: Rules) -> PlainWords | None:
        return PlainWords(models, rules.language, self.settings) if rules.has_plain_rules else None

    def detector(self, models: Models, rules: Rules | None = None) -> Detector:
        rules = rules or self.rules
        return Detector(CachedScorer(self._ensemble(models), self._cache), rules, reader=self._reader(models, rules))

    def rewriter(self, models: Models, rules: Rules | None = None, settings: Settings | None = None) -> Rewriter:
        """Return a rewriter with no cascade, since its calibration reads scores far under any threshold."""
        ensemble = Ensemble(models, self.rules.language, None, self.settings.language_codes)
        rules = rules or self.rules
        detector = Detector(CachedScorer(ensemble, self._cache), rules, reader=self._reader(models, rules))
        return Rewriter(detector, models, settings or self.settings, self._calibration)

    def _read(self, record: Record) -> ParsedPost | BadRecord | None:
        try:
            return None if record.value is None else self.reader.read(record)
        except BadRecord as error:
            if isinstance(error, Unscorable) and not error.post_id:
                error.post_id = self.reader.id_of(record)
            error.__traceback__ = error.__context__ = None  # their frames would keep whole batches in memory
            return error

    async def read(self, records: Sequence[Record]) -> list[tuple[Record, ParsedPost | BadRecord | None]]:
        """Pair each record with its post, with the reason why it is none, or with None if it is a tombstone."""

        def read_all() -> list[tuple[Record, ParsedPost | BadRecord | None]]:
            return [(record, self._read(record)) for record in records]

        return await asyncio.to_thread(read_all) if self.reader.waits else read_all()

    async def verdicts(self, records: Sequence[Record], models: Models) -> list[ProcessedRecord]:
        return await self.judge(await self.read(records), models)

    def is_long(self, record: Record) -> bool:
        """Return whether the record would keep short posts waiting. If decoding may block, its size alone decides."""
        if len(record.value or b"") <= _LONG_BYTES or self.reader.waits:
            return len(record.value or b"") > _LONG_BYTES
        try:
            return len(self.reader.read(record).text.encode()) > _LONG_BYTES
        except BadRecord:
            return False

    async def _assess(self, posts: Sequence[ParsedPost], rules: Rules, models: Models) -> tuple[list[_Fields], str]:
        """Return the assessments of each post's fields, and the version of the models that made them."""
        texts = defaultdict[Rules, list[str]](list)
        for post in posts:
            texts[_rules_of(post, rules)] += post.texts.values()
            if rules.lacks_channel(post.channel):
                metrics.UNKNOWN_CHANNEL.inc()
        scorer, reader = self._ensemble(models), self._reader(models, rules)
        most = max(self.settings.max_text_chars // _CHARS_A_WINDOW, 32)
        found = await asyncio.gather(*(judged(texts[own], scorer, own, most, self._cache, reader) for own in texts))
        assessments = {applied: iter(given) for applied, given in zip(texts, found, strict=True)}
        fields = [{name: next(assessments[_rules_of(post, rules)]) for name in post.texts} for post in posts]
        return fields, model_version(scorer, reader)

    async def _assess_with_behaviour(
        self, posts: Sequence[tuple[Record, ParsedPost]], rules: Rules, models: Models
    ) -> tuple[list[_Fields], str, bool]:
        """Assess the posts, add the behaviours' counts to each one's severest field, and say if they were all taken."""
        has_long = any(len(post.text) > _LONG_BYTES for _, post in posts)  # short posts do not wait for those
        with contextlib.nullcontext() if has_long else self.behaviour.in_line() as previous:
            fields, model = await self._assess([post for _, post in posts], rules, models)
            sightings = {
                Sighting(
                    post.id,
                    compose.verdict_id(record, model, rules.version),
                    post.author,
                    record.timestamp,
                    record.offset,
                    post.text,
                    _rules_of(post, rules),
                ): own
                for (record, post), own in zip(posts, fields, strict=True)
                if post.counted
            }
            before = {seen: own[_severest(own)] for seen, own in sightings.items()}
            after, checked = await self.behaviour.check(before, rules, previous)
        for seen, own in sightings.items():
            own[_severest(own)] = after[seen]
        return fields, model, checked

    async def judge(
        self, read: Sequence[tuple[Record, ParsedPost | BadRecord | None]], models: Models
    ) -> list[ProcessedRecord]:
        """For records that have been read already."""
        rules, posts = self.rules, [(record, post) for record, post in read if isinstance(post, ParsedPost)]
        checked: bool | None = None
        if rules.widest_behaviour:
            fields, model, checked = await self._assess_with_behaviour(posts, rules, models)
        else:
            fields, model = await self._assess([post for _, post in posts], rules, models)
        now = timestamp_text(time.time())
        stamp, assessed, results = (model, rules.version, now), iter(fields), []
        for record, post in read:
            if isinstance(post, ParsedPost):
                results.append(self._result(record, post, next(assessed), stamp, checked if post.counted else None))
            elif isinstance(post, Unscorable):
                unread = ParsedPost(post.post_id or fallback_id(record), {}, None)
                verdict = compose.verdict(record, unread, None, decide({UNSCORABLE: 1}, rules), *stamp)
                results.append(ProcessedRecord(record, verdict, error=post))
            elif isinstance(post, MissingText) and self.settings.on_missing_text == "skip":
                results.append(ProcessedRecord(record, skipped=post))
            else:
                results.append(ProcessedRecord(record, error=post))
        return results

    def _result(
        self, record: Record, post: ParsedPost, fields: _Fields, stamp: tuple[str, str, str], checked: bool | None
    ) -> ProcessedRecord:
        field = _severest(fields)
        verdict = compose.verdict(record, post, field, fields[field], *stamp)
        verdict["behaviour_checked"] = checked
        if UNSCORABLE in (signals := fields[field].signals):
            cause = (
                ("text_too_long", _EXPANDS) if TOO_LONG in signals else ("model_error", "a model fails on this text")
            )
            return ProcessedRecord(record, verdict, post.texts[field], BadRecord(*cause))
        if self.settings.include_post and post.original is not None:
            verdict["post"] = post.original
        rest = {name: assessment for name, assessment in fields.items() if name and name != field}
        if rest:
            verdict["other_fields"] = {name: compose.field_scores(assessment) for name, assessment in rest.items()}
        others = {name: post.texts[name] for name, assessment in rest.items() if assessment.decision == "flag"}
        return ProcessedRecord(record, verdict, post.texts[field], None, others)

    async def _outcomes(self, rewriter: Rewriter, texts: list[str]) -> dict[str, TextRewrite]:
        version, size = digest(rewriter.version, rewriter.detector.rules.version), self.settings.rewrite_batch_size
        outcomes: dict[str, TextRewrite] = {}
        for start in range(0, len(texts), size):
            batch = list(dict.fromkeys(texts[start : start + size]))
            results = await self._cache.through("rewrite", version, batch, rewriter.rewrite, _cacheable)
            outcomes |= zip(batch, results, strict=True)
        return outcomes

    async def rewrites(
        self,
        posts: Sequence[Flagged | None],
        models: Models,
        max_age: float | None = None,
        alternatives: int | None = None,
    ) -> list[Rewrite | None]:
        """Return a rewrite for each post, and None for each None.

        A post whose verdict is older than `max_age` seconds has expired. `alternatives` overrides the setting.
        """
        limit = self.settings.rewrite_alternatives if alternatives is None else alternatives
        rules, oldest, texts = self.rules, time.time() - (max_age or math.inf), defaultdict[Rules, list[str]](list)
        for post in posts:
            if post and judged_at(post) >= oldest:
                texts[rules.of_channel(post.get("channel"))] += [post["text"], *post.get("others", {}).values()]
        settings = self.settings.model_copy(update={"rewrite_alternatives": limit})
        rewriter = self.rewriter(models, rules, settings)
        outcomes = {own: await self._outcomes(self.rewriter(models, own, settings), texts[own]) for own in texts}

        def answer(post: Flagged) -> Rewrite:
            if judged_at(post) < oldest:
                return self.unread(post, "expired", rewriter.version)
            outcome_of = outcomes[rules.of_channel(post.get("channel"))].__getitem__
            return compose.with_alternatives(compose.rewrite(post, outcome_of, rewriter.version, rules.version), limit)

        return [answer(post) if post else None for post in posts]

    def unread(self, post: Flagged, reason: Refusal, model: str) -> Rewrite:
        """Return a refusal without running any model."""
        return compose.rewrite(post, lambda text: refuse_unread(text, reason, ENGLISH), model, self.rules.version)
