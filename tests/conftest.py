"""Fixtures import what they need, so that a run of a few tests starts quickly."""

import contextlib
import os
import shutil
import uuid

import pytest

for _name in [name for name in os.environ if name.startswith("TONEDOWN_") and name != "TONEDOWN_CACHE_DIR"]:
    del os.environ[_name]
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the servers and the tests share the cores

with contextlib.suppress(ImportError):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
    settings.load_profile("seeded")


def pytest_itemcollected(item):
    if {"tiny", "servers", "shipped", "shipped_members"}.intersection(item.fixturenames):
        item.add_marker("slow")
    if "browser" in item.fixturenames:
        item.add_marker("deploy")
    if item.path.parent.name == "papers" or item.path.stem in (
        "test_training",
        "test_pruning",
        "test_rewriter_training",
    ):
        item.add_marker("extended")


@pytest.fixture
async def broker(monkeypatch):
    from harness.memory import Broker

    yield (made := Broker(monkeypatch))
    await made.stop_workers()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from harness import tiny

    return tiny.make(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def small(tiny):
    """The settings that select the tiny models."""
    from harness.servers import built, tiny_settings

    built(tiny)
    return tiny_settings(tiny)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    from harness.certificates import Certificates

    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def servers(tmp_path_factory, tiny, certificates):
    from harness.servers import Servers

    with contextlib.closing(
        Servers(tmp_path_factory.mktemp("servers"), tiny, certificates.kafka_properties())
    ) as running:
        yield running


@pytest.fixture
def site(servers, tmp_path):
    import redis

    redis.Redis(port=servers.ports["redis"]).flushall()
    with servers.site(tmp_path, session_timeout=6, drain_timeout=3, triton_timeout=4) as made:
        yield made
    servers.heal()


@pytest.fixture(scope="session")
def postgresql():
    from harness.postgresql import PostgreSQL

    with contextlib.closing(PostgreSQL()) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.deploy)])
def new_database(request, tmp_path):
    """A function that gives the URL of an empty database."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql").new_database
    return lambda: f"sqlite:///{tmp_path}/{uuid.uuid4().hex}.sqlite"


@pytest.fixture
def browser():
    from playwright.sync_api import expect, sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="session")
def shipped():
    """The shipped models, in this process. The first use downloads their bases."""
    from tonedown.config.settings import Settings
    from tonedown.serving.offline import Offline

    return Offline(Settings(), rewrites=True)


@pytest.fixture(scope="session")
def shipped_members():
    """A detector with the shipped members, which loads none of the rewriter's models."""
    from tonedown.config.settings import Settings
    from tonedown.serving.offline import Offline

    return Offline(Settings(), rewrites=False).detector
