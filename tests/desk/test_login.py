"""Who reaches the page's routes."""

import contextlib

import pytest
from aiohttp.test_utils import TestClient, TestServer

from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.desk.database import Database
from tonedown.desk.login import Login
from tonedown.desk.routes import Routes
from tonedown.english import ENGLISH
from tonedown.pipeline.policy_file import PolicyFile

KEYS, PROXY = {"moderator_keys": "m1:one,m2:t:wo"}, {"desk_user_header": "X-User"}
PUBLIC = PROXY | {"desk_public_url": "https://desk.example.org"}


@contextlib.asynccontextmanager
async def client(folder, **given):
    settings = Settings(desk_db=f"sqlite:///{folder}/desk.sqlite", **given)
    with contextlib.closing(Database(settings)) as database:
        database.migrate()
        routes = Routes(database, None, PolicyFile(None, ENGLISH), settings)
        async with TestClient(TestServer(routes.application())) as made:
            yield made


@pytest.mark.parametrize(
    ("settings", "headers", "answer"),
    [
        ({}, {}, "local"),
        ({}, {"Host": "rebound.example"}, 403),
        ({}, {"Origin": "https://stranger.example"}, 403),
        ({}, {"Origin": "null"}, 403),
        ({}, {"X-Forwarded-For": "192.0.2.1"}, 403),
        (KEYS, {}, 401),
        (KEYS, {"Authorization": "Bearer m1"}, 401),
        (KEYS | {"api_keys": "authors"}, {"Authorization": "Bearer authors"}, 401),
        (KEYS, {"X-User": "m1"}, 401),
        (KEYS, {"Authorization": "Bearer t:wo"}, "m2"),
        (PROXY, {}, 403),
        (PROXY, {"X-User": "m3"}, "m3"),
        (PROXY | {"desk_trusted_proxies": "192.0.2.0/24"}, {"X-User": "m3", "X-Forwarded-For": "192.0.2.1"}, 403),
        (PUBLIC, {"X-User": "m3", "Host": "desk.example.org", "Origin": "https://desk.example.org"}, "m3"),
        (PUBLIC, {"X-User": "m3", "Host": "desk.example.org", "Sec-Fetch-Site": "same-site"}, 403),
    ],
)
async def test_request_is_a_named_moderators_or_is_refused(tmp_path, settings, headers, answer):
    async with client(tmp_path, **settings) as desk:
        response = await desk.get("/api/queue", headers=headers)
        assert ((await response.json())["moderator"] if response.ok else response.status) == answer


async def test_ruling_needs_json_and_a_verdict_id(tmp_path):
    async with client(tmp_path) as desk:
        assert (await desk.post("/api/rulings", data="{}")).status == 415
        response = await desk.post("/api/rulings", json={"rulings": [{"id": "p", "revision": 1, "decision": "allow"}]})
        assert response.status == 400 and "verdict_id" in await response.text()


@pytest.mark.parametrize("exposed", [{"desk_host": "0.0.0.0"}, {"desk_public_url": "https://desk.example.org"}])
def test_beyond_loopback_it_needs_a_login(exposed):
    with pytest.raises(Fatal, match="TONEDOWN_MODERATOR_KEYS"):
        Login(Settings(**exposed))
    Login(Settings(**exposed | KEYS))
