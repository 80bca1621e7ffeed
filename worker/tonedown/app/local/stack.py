"""The whole local stack: the three servers, the topics and the workers."""

import asyncio
import contextlib
import json
import shutil
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

from filelock import FileLock, Timeout
from pydantic import SecretStr

from tonedown.adapters.kafka import topics
from tonedown.app.local import servers
from tonedown.app.local.child import HOST, Child, free_port, require_free
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.pipeline.moderate import Pipeline
from tonedown.serving import repository

_ROLES = ("classify", "rewrite")
_OUR_FILES = (".lock", "backends", "desk", "kafka", "kafka.properties")
_ABOUT_POSTS = ("input_format", "text_field", "text_fields", "id_field", "max_dead_share")
_SECURED = ("kafka_", "redis_", "triton_tls", "triton_ca")


def variables(settings: Settings) -> dict[str, str]:
    """Return an environment from which a child reads these same settings."""
    plain = {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in settings}
    plain["llm_request"] = (settings.llm_request and json.dumps(settings.llm_request)) or None
    named = {f"TONEDOWN_{name.upper()}": "" if value is None else str(value) for name, value in plain.items()}
    return named | {"TONEDOWN_SECRETS_DIR": ""}


def _port(address: str, server: str, variable: str) -> int:
    parts = urlsplit(address if "://" in address else f"//{address}")
    if "," in address or parts.hostname not in (HOST, "localhost"):
        raise Fatal(f"{variable} must be one address on {HOST}, where the local stack listens")
    port = parts.port or 6379
    require_free(port, server, variable)
    return port


def _make_private(folder: Path) -> None:
    """Make the data folder, for its owner alone. Of one that holds other files too, only Kafka's part is closed."""
    (posts := folder / "kafka").mkdir(parents=True, exist_ok=True)
    posts.chmod(0o700)
    if all(entry.name in _OUR_FILES or entry.suffix == ".log" for entry in folder.iterdir()):
        with contextlib.suppress(PermissionError):  # a volume may belong to another user
            folder.chmod(0o700)


def answers(port: int, route: str) -> bool:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{HOST}:{port}/{route}", timeout=2
        ):
            return True
    except OSError:
        return False


def worker(name: str, role: str, folder: Path, environment: dict[str, str]) -> Child:
    port = int(environment.get("TONEDOWN_HTTP_PORT") or free_port())
    command = [sys.executable, "-P", "-m", "tonedown", "worker", "--role", role]
    environment = environment | {"TONEDOWN_HTTP_HOST": HOST, "TONEDOWN_HTTP_PORT": str(port)}
    return Child(name, command, folder, lambda: answers(port, "readyz"), environment)


def serve(port: int, folder: Path, environment: dict[str, str]) -> Child:
    require_free(port, "the HTTP API", "TONEDOWN_API_PORT")
    command = [sys.executable, "-P", "-m", "tonedown", "serve"]
    return Child("API", command, folder, lambda: answers(port, "readyz"), environment | {"TONEDOWN_API_HOST": HOST})


def desk(settings: Settings, folder: Path, environment: dict[str, str]) -> Child:
    require_free(port := settings.desk_port, "the desk", "TONEDOWN_DESK_PORT")
    (file := settings.desk_file_in(folder)).parent.mkdir(0o700, exist_ok=True)
    database = environment["TONEDOWN_DESK_DB"] or f"sqlite:///{quote(str(file))}"
    environment = environment | {"TONEDOWN_DESK_HOST": HOST, "TONEDOWN_DESK_DB": database}
    command = [sys.executable, "-P", "-m", "tonedown", "desk"]
    return Child("desk", command, folder, lambda: answers(port, "readyz"), environment)


@contextlib.contextmanager
def running(
    settings: Settings, folder: Path, workers: int, roles: tuple[str, ...] = _ROLES, api: bool = False
) -> Iterator[list[Child]]:
    """Start the stack, yield its processes once all are ready, and stop them on exit. `api` adds the desk too."""
    folder = folder.resolve()
    redis_url = settings.redis_url.get_secret_value()
    kafka_port = _port(settings.brokers, "Kafka", "TONEDOWN_BROKERS")
    triton_port = _port(settings.triton_url, "Triton", "TONEDOWN_TRITON_URL")
    redis_port = None if redis_url == "off" else _port(redis_url, "Redis", "TONEDOWN_REDIS_URL")
    servers.triton_home()
    Pipeline(settings)  # a wrong setting is told before any server starts
    _make_private(folder)
    children: list[Child] = []
    with contextlib.ExitStack() as stack:

        def keep(child: Child) -> Child:
            children.append(child)
            stack.callback(child.stop)
            return child

        try:
            stack.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise Fatal(f"another stack is using {folder}: choose another --data-dir") from None
        models = repository.build(settings)
        print("Starting Kafka, Redis and Triton", file=sys.stderr)
        keep(servers.Triton(triton_port, models, folder))
        if redis_port:
            keep(servers.redis(redis_port, folder, settings.cache_dir))
        keep(servers.kafka(kafka_port, folder, settings.cache_dir)).wait_ready()
        asyncio.run(topics.create(settings))
        environment = variables(settings) | {"TONEDOWN_HTTP_PORT": ""}
        for number in range(1, workers + 1):
            for role in roles:
                keep(worker(f"{role}-{number}", role, folder, environment))
        if api:
            try:
                keep(serve(settings.api_port, folder, environment))
            except Fatal as error:
                print(f"Going on without the HTTP API: {error}", file=sys.stderr)
            try:
                keep(desk(settings, folder, environment))
            except Fatal as error:
                print(f"Going on without the desk: {error}", file=sys.stderr)
        for child in children:
            child.wait_ready()
        yield children


@contextlib.contextmanager
def temporary(settings: Settings, roles: tuple[str, ...] = _ROLES) -> Iterator[tuple[Settings, list[Child]]]:
    """Run a stack on free ports for plain JSON posts, whatever the user's Kafka needs. A failure keeps its logs."""
    values = {
        name: value
        for name, value in settings
        if name not in ("start_from", *_ABOUT_POSTS) and not name.startswith(_SECURED)
    }
    values |= {"brokers": f"{HOST}:{free_port()}", "triton_url": f"{HOST}:{free_port()}", "replication_factor": None}
    values["redis_url"] = SecretStr(f"redis://{HOST}:{free_port()}/0")
    settings, folder = Settings.model_construct(**values), Path(tempfile.mkdtemp(prefix="tonedown-"))
    with running(settings, folder, 1, roles) as children:
        yield settings, children
    shutil.rmtree(folder)
