"""Open SQLite or PostgreSQL, migrate it, and give out its two locks: the writers' and the leader's."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, exc

from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal, TryAgain

_WRITERS_LOCK, _LEADERS_LOCK = 8480_0001, 8480_0002  # PostgreSQL's advisory locks
_WAIT_SECONDS = 30
_CHUNK = 2_000  # values in one statement
# Deleted text is overwritten, and a commit is on the disk before Kafka's offset moves.
_PRAGMAS = ("journal_mode=WAL", "secure_delete=ON", "synchronous=FULL", "cache_size=-32768")
_Value = TypeVar("_Value")


def chunks(values: Iterable[_Value]) -> Iterator[list[_Value]]:
    values = iter(values)
    while chunk := list(islice(values, _CHUNK)):
        yield chunk


def rows_where(connection: Connection, query: Any, column: Any, values: Iterable[object]) -> list[Any]:
    """Return the query's rows in which the column has one of the values, however many those are."""
    return [row for chunk in chunks(values) for row in connection.execute(query.where(column.in_(chunk)))]


def delete_where(connection: Connection, column: Any, values: Iterable[object]) -> None:
    for chunk in chunks(values):
        connection.execute(column.table.delete().where(column.in_(chunk)))


def _url(settings: Settings) -> URL:
    if not settings.desk_db:
        settings.desk_file.parent.mkdir(0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.desk_file))
    with contextlib.suppress(exc.ArgumentError, ValueError):  # their messages quote the URL
        url = sqlalchemy.make_url(settings.desk_db.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url.set(drivername="sqlite")
    raise Fatal("TONEDOWN_DESK_DB: must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins its transactions itself
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _set_up_postgresql(connection: Any, _: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'")  # ends a frozen writer's lock
    connection.commit()


class Database:
    """Every method blocks, and raises `TryAgain` while the database is away."""

    def __init__(self, settings: Settings) -> None:
        url, self._writing, self._leading = _url(settings), threading.Lock(), threading.Lock()
        self._file = Path(url.database or "") if url.drivername == "sqlite" else None
        if self._file:
            self._file.touch(0o600)
        options = {"timeout" if self._file else "connect_timeout": _WAIT_SECONDS}
        self._engine = sqlalchemy.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=options)
        sqlalchemy.event.listen(self._engine, "connect", _set_up_sqlite if self._file else _set_up_postgresql)
        self._leaders_file = FileLock(f"{self._file}.lock", timeout=0, thread_local=False) if self._file else None
        self._leaders_connection: Connection | None = None

    @contextlib.contextmanager
    def _retriable(self) -> Iterator[None]:
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "no connection is free")).partition("\n")[0]
            raise TryAgain("database", f"the desk's database fails ({cause}): check TONEDOWN_DESK_DB") from None

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        with self._retriable(), self._engine.connect() as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield a transaction. One runs at a time over all replicas, so each sees all that the others wrote."""
        with self._writing, self._retriable(), self._engine.begin() as connection:
            lock = "BEGIN IMMEDIATE" if self._file else f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
            connection.exec_driver_sql(lock)
            yield connection

    def migrate(self) -> None:
        """Bring the tables up to date. Raises `Fatal` if the database is not a desk's, or is a later release's."""
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            with self.write() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError:
            raise Fatal("TONEDOWN_DESK_DB: a later release, or another program, has migrated this database") from None
        except exc.DatabaseError as error:
            raise Fatal(f"TONEDOWN_DESK_DB: {str(error.orig).splitlines()[0]}") from None

    def leads(self) -> bool:
        """Return whether this replica is the one that sends outcomes. It stays so until it dies or stops asking."""
        with self._leading, self._retriable():
            if self._leaders_file:
                with contextlib.suppress(Timeout):
                    if not self._leaders_file.is_locked:
                        self._leaders_file.acquire()
                return self._leaders_file.is_locked
            if not self._leaders_connection or self._leaders_connection.invalidated:
                self._leaders_connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._leaders_connection.exec_driver_sql(f"SET idle_session_timeout = '{_WAIT_SECONDS}s'")
            return bool(
                self._leaders_connection.scalar(sqlalchemy.text(f"SELECT pg_try_advisory_lock({_LEADERS_LOCK})"))
            )

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, which holds copies of deleted rows."""
        if self._file:
            with self._writing, self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._leaders_file:
            self._leaders_file.release()
        if self._leaders_connection:
            self._leaders_connection.invalidate()
        self._engine.dispose()
