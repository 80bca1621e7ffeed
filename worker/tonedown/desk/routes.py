"""The page's files, and the routes that it calls. Those are private to the page; programs use the topics."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import orjson
from aiohttp import web
from aiokafka.errors import KafkaError
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection

from tonedown.adapters.kafka.publish import Publisher
from tonedown.config.settings import Settings
from tonedown.contract.categories import Decision
from tonedown.contract.errors import Fatal, TryAgain, first_cause
from tonedown.contract.feedback import LONGEST_ID, Feedback
from tonedown.desk import cards, erasing, lookup, posts, queries
from tonedown.desk.database import Database
from tonedown.desk.login import Login
from tonedown.desk.state import State
from tonedown.desk.store import Store
from tonedown.desk.tables import FILTERS
from tonedown.history import stored
from tonedown.history.erasures import key_subject, subject, subjects_of
from tonedown.history.urgency import CRY_FOR_HELP
from tonedown.pipeline.policy_file import PolicyFile

_FILES = {"/": "index.html", "/desk.js": "desk.js", "/desk.css": "desk.css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SHOWN, _COPIES_SHOWN = 30, 5
_Result = TypeVar("_Result")


class _Ruling(BaseModel):
    id: str
    verdict_id: str = Field(min_length=1, max_length=64)
    revision: int
    decision: Decision
    undoes: str | None = Field(None, min_length=1, max_length=64)


class _Rulings(BaseModel):
    rulings: list[_Ruling] = Field(min_length=1, max_length=queries.MOST_AT_ONCE)
    note: str | None = Field(None, max_length=2_000)


def _skip(request: web.Request) -> int:
    return int(given) if (given := request.query.get("skip", "")[:9]).isdecimal() else 0


class Routes:
    def __init__(self, database: Database, publisher: Publisher, policy: PolicyFile, settings: Settings) -> None:
        self._database, self._publisher, self._policy, self._settings = database, publisher, policy, settings
        self._store, self._login, self._publishing = Store(database, settings), Login(settings), asyncio.Lock()

    def application(self) -> web.Application:
        application = web.Application()
        reads = {"queue": self._queue, "post": self._post, "copies": self._copies, "log": self._log}
        application.add_routes([web.get(path, self._file) for path in _FILES])
        application.add_routes([web.get(f"/api/{name}", self._guarded(route)) for name, route in reads.items()])
        application.add_routes([web.post("/api/rulings", self._guarded(self._rule))])
        return application

    async def _file(self, request: web.Request) -> web.FileResponse:
        self._login.check_host(request)
        return web.FileResponse(Path(__file__).with_name("page") / _FILES[request.path], headers=_HEADERS)

    def _guarded(
        self, route: Callable[[web.Request, str], Awaitable[object]]
    ) -> Callable[..., Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            try:
                answer = await route(request, self._login.moderator(request))
            except (TryAgain, Fatal, KafkaError) as error:
                cause = "Kafka does not answer" if isinstance(error, KafkaError) else str(error)
                raise web.HTTPServiceUnavailable(text=f"Try again: {cause}.") from None
            return web.Response(body=orjson.dumps(answer), content_type="application/json", headers=_HEADERS)

        return handle

    async def _read(self, query: Callable[[Connection], _Result]) -> _Result:
        def run() -> _Result:
            with self._database.read() as connection:
                return query(connection)

        return await asyncio.to_thread(run)

    def _cards(self, connection: Connection, rows: Any) -> list[cards.Card]:
        return cards.cards(connection, rows, self._policy.rules, self._settings)

    async def _queue(self, request: web.Request, moderator: str) -> object:
        """Return the first posts of a view. With filters, `all` has what is needed to rule on the rest too."""
        state, filters = request.query.get("state", "waiting"), {n: v for n in FILTERS if (v := request.query.get(n))}
        skip = min(_skip(request), queries.MOST_COUNTED)
        if state not in get_args(State):
            raise web.HTTPBadRequest(text="There is no such view.")

        def read(connection: Connection) -> object:
            rows = queries.queue(connection, state, filters, max(skip + _SHOWN, queries.MOST_AT_ONCE * bool(filters)))
            selected = queries.posts_named(connection, [subject("post", request.query.get("selected", ""))])
            return {
                "moderator": moderator,
                "count": queries.count(connection, *queries.selection(state, filters)),
                "posts": self._cards(connection, rows[skip : skip + _SHOWN]),
                "all": [
                    cards.handle(row) for row in rows[: queries.MOST_AT_ONCE] if filters and row.urgency != CRY_FOR_HELP
                ],
                "selected_revision": selected[0].revision if selected else None,
            }

        return await self._read(read)

    async def _from_kafka(self, post_id: str) -> stored.Message | None:
        """Return the post's latest verdict that is not erased."""
        found = await lookup.verdicts_of(self._settings, {post_id})
        keyed = [(v, key_subject(r.key)) for r in found if (v := stored.parse(r.value, stored.VERDICT))]
        names = [name for pair in keyed for name in subjects_of(*pair)]
        erased = await self._read(lambda connection: erasing.stored_erasures(connection, names))
        verdicts = [verdict for verdict, key in keyed if not erased.cover(verdict, key)]
        return stored.oldest_first(verdicts)[-1] if verdicts else None

    async def _post(self, request: web.Request, _: str) -> object:
        """Return any post by its id, from the database or else from Kafka, with its text wherever that still is."""
        post_id, rules = request.query.get("id", ""), self._policy.rules

        def read(connection: Connection) -> tuple[cards.Card | None, stored.Message | None]:
            for row in queries.posts_named(connection, [subject("post", post_id)]):
                facts = posts.facts_of(connection, [row.post])[row.post]
                return self._cards(connection, [row])[0], cards.current(row, facts)[0]
            return None, None

        card, verdict = await self._read(read)
        if not card and post_id and (verdict := await self._from_kafka(post_id)):
            card = cards.of_verdict(verdict, None, rules, self._settings)
        if not card:
            raise web.HTTPNotFound(text="No post has that id. It may be erased, or older than Kafka's retention.")
        if verdict and not card["fields"]:
            card["fields"] = cards.fields(verdict, await lookup.texts_from_input(self._settings, verdict), None, rules)
        return card

    async def _copies(self, request: web.Request, _: str) -> object:
        def read(connection: Connection) -> object:
            rows = queries.copies_of(connection, subject("post", request.query.get("id", "")))
            return {"posts": self._cards(connection, rows[:_COPIES_SHOWN]), "all": [*map(cards.handle, rows)]}

        return await self._read(read)

    async def _log(self, request: web.Request, _: str) -> object:
        skip = _skip(request)
        return await self._read(lambda connection: queries.log(connection, request.query.get("moderator"), skip))

    async def _revisions(self, rulings: dict[str, _Ruling]) -> dict[str, int]:
        """Return the revision that each ruling was made on. A post that was shown from Kafka is stored first."""
        revisions = {name: ruling.revision for name, ruling in rulings.items()}
        if unstored := {name for name, revision in revisions.items() if revision == 0}:
            await asyncio.to_thread(self._store.watch, unstored)
            await asyncio.to_thread(self._store.add_looked_up, await lookup.verdicts_of(self._settings, unstored))
            rows = await self._read(lambda c: queries.posts_named(c, [subject("post", name) for name in unstored]))
            for row, handle in ((row, cards.handle(row)) for row in rows):
                if row.state == "allowed" and handle["verdict_id"] == rulings[handle["id"]].verdict_id:
                    revisions[handle["id"]] = 1  # the first, so that a ruling that is on its way is not overwritten
        return revisions

    async def _rule(self, request: web.Request, moderator: str) -> object:
        """Write rulings to Kafka. A post that has changed since the page showed it gets none, and is returned anew."""
        try:
            given = _Rulings.model_validate_json(await request.read())
        except ValidationError as error:
            raise web.HTTPBadRequest(text=first_cause(error)) from None
        rulings = {ruling.id: ruling for ruling in given.rulings}
        claimed = await asyncio.to_thread(self._store.claim, revisions := await self._revisions(rulings))
        feedback = {
            name: Feedback(
                id=name if len(name) <= LONGEST_ID else None,
                moderator=moderator,
                note=given.note or None,
                ruling_id=secrets.token_hex(16),
                **rulings[name].model_dump(include={"verdict_id", "decision", "undoes"}),
            )
            for name in claimed
        }
        try:
            async with self._publishing:
                await self._publisher.publish([f.as_record(self._settings.feedback_topic) for f in feedback.values()])
        except TryAgain:  # give the posts back, so that the moderator's next try is no conflict
            await asyncio.to_thread(self._store.claim, {name: revisions[name] + 1 for name in claimed}, -1)
            raise
        # The agent will read the same from Kafka, but the moderator's next view must not have to wait for it.
        await asyncio.to_thread(
            self._store.add_rulings, {name: (posts.now_ms(), one) for name, one in feedback.items()}
        )

        def read(connection: Connection) -> object:
            rows = queries.posts_named(connection, [subject("post", name) for name in rulings])
            handles = [(row, cards.handle(row)) for row in rows]
            ruled = [one | {"ruling_id": feedback[one["id"]].ruling_id} for _, one in handles if one["id"] in claimed]
            refused = [row for row, one in handles if one["id"] not in claimed]
            return {"ruled": ruled, "changed": self._cards(connection, refused[:_SHOWN])}

        return await self._read(read)
