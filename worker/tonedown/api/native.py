"""Our own routes: `/v1/check` and `/v1/feedback`."""

import codecs
import contextlib
import json
from typing import Any, NotRequired, cast

from fastapi import Request
from typing_extensions import TypedDict

from tonedown.api.errors import ApiError, from_bad_record, parse_body
from tonedown.api.guard import boolean
from tonedown.api.route import Route
from tonedown.api.service import MOST_POSTS, Service
from tonedown.contract import messages
from tonedown.contract.errors import BadRecord
from tonedown.contract.feedback import Feedback
from tonedown.formats import json_text
from tonedown.formats.document import find
from tonedown.pipeline import compose

_ALTERNATIVES = {str(count): count for count in range(messages.MOST_ALTERNATIVES + 1)}


class Posts(TypedDict):
    posts: list[messages.Post]


class Checked(messages.Verdict):
    rewrite: NotRequired[messages.Rewrite]
    descriptions: NotRequired[dict[str, str]]


class Verdicts(TypedDict):
    verdicts: list[Checked]


class Stored(TypedDict):
    stored: bool
    advisory: NotRequired[bool]


def _refuse_ambiguous(error: BadRecord) -> None:
    raise from_bad_record(error, "posts: ")


def _split_posts(body: bytes, paths: list[str]) -> list[bytes] | None:
    """Return the JSON of each post in `{"posts": [...]}`, or None for any other body."""
    if b'"posts"' not in body:
        return None
    with contextlib.suppress(BadRecord):  # the reader will name the cause
        document, _ = json_text.parse(body.removeprefix(codecs.BOM_UTF8))
        if isinstance(posts := find(document, "posts"), list) and all(find(document, path) is None for path in paths):
            if len(posts) > MOST_POSTS:
                raise ApiError(413, "too_many_posts", f"a request may hold {MOST_POSTS} posts")
            return [json.dumps(post, ensure_ascii=False, default=_refuse_ambiguous).encode() for post in posts]
    return None


async def check(service: Service, request: Request, body: bytes) -> object:
    """Return a verdict for a post, or for each of `posts`. A flagged one has its rewrite, unless `?rewrite=false`."""
    with_rewrites, recorded = boolean(request, "rewrite", True), service.guard.records(request)
    described = boolean(request, "describe", False)
    wanted = request.query_params.get("alternatives", str(service.settings.rewrite_alternatives))
    if (alternatives := _ALTERNATIVES.get(wanted)) is None:
        raise ApiError(400, "invalid_request", f"alternatives: must be from 0 to {messages.MOST_ALTERNATIVES}")
    posts, names = _split_posts(body, service.settings.text_paths), service.settings.context_headers.values()
    headers = [(name, request.headers[name].encode("latin-1")) for name in names if name in request.headers]
    parsed, counted = [], not service.guard.may_be_an_author(request)  # who could name any author
    for index, value in enumerate([body] if posts is None else posts):
        record = service.record(value, headers)
        try:
            parsed.append((record, service.pipeline.reader.read(record)._replace(counted=counted)))
        except BadRecord as error:
            raise from_bad_record(error, "" if posts is None else f"posts.{index}: ") from None
    results = await service.results(parsed)
    flagged = [post for result in results if with_rewrites and (post := result.flagged)]
    for_the_record = service.settings.rewrite_alternatives if recorded else 0
    rewrites = await service.rewrites(flagged, max(alternatives, for_the_record) > 0)
    by_id = {rewrite["verdict_id"]: rewrite for rewrite in rewrites if rewrite}
    if recorded:
        await service.recorder.record(results, by_id)
    verdicts = [cast(Checked, dict(result.verdict)) for result in results if result.verdict]
    for verdict in verdicts:
        if rewrite := by_id.get(verdict["verdict_id"]):
            verdict["rewrite"] = compose.with_alternatives(rewrite, alternatives)
        if described:
            fired = (rule["name"] for rule in verdict["fired"])
            verdict["descriptions"] = {name: service.pipeline.rules.description(name) for name in fired}
    return verdicts[0] if posts is None else {"verdicts": verdicts}


async def feedback(service: Service, request: Request, body: bytes) -> object:
    """Store what a moderator or an author says. Feedback on a verdict that was not recorded must carry the text."""
    given = parse_body(body, Feedback, service.pipeline.rules.policy.rules)
    return {"stored": True} if await service.send_feedback(given, request) else {"stored": True, "advisory": True}


def error_body(error: ApiError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}


ROUTES = [
    Route("/v1/check", check, messages.Post | Posts, Checked | Verdicts, error_body),
    Route("/v1/feedback", feedback, Feedback, Stored, error_body),
]
