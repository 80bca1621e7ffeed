"""Make the tables of release 0.2.0."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, String

revision, down_revision = "1", None

_HASH = String(32)
_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_FILTERS = ("rule", "channel", "author", "thread")


def upgrade() -> None:
    op.create_table(
        "posts",
        Column("post", _HASH, primary_key=True),
        Column("state", String(8), nullable=False),
        Column("urgency", Integer, nullable=False),
        Column("since", BigInteger, nullable=False),
        *(Column(name, _HASH) for name in _FILTERS),
        Column("signature", LargeBinary),
        Column("body", LargeBinary),
        Column("revision", Integer, nullable=False),
        Column("changed_at", BigInteger, nullable=False, index=True),
    )
    op.create_index("ix_posts_queue", "posts", ["state", "urgency", "since"])
    for name in _FILTERS:
        op.create_index(f"ix_posts_{name}", "posts", [name, "state", "urgency", "since"])
    op.create_table(
        "messages",
        Column("verdict", _HASH, primary_key=True),
        Column("kind", String(8), primary_key=True),
        Column("post", _HASH, nullable=False, index=True),
        Column("key", _HASH, index=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "rulings",
        Column("number", _SERIAL, primary_key=True),
        Column("name", _HASH, nullable=False, unique=True),
        Column("post", _HASH, index=True),
        Column("pending", Boolean, nullable=False, index=True),
        Column("moderator", _HASH),
        Column("at", BigInteger, nullable=False, index=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_index("ix_rulings_moderator", "rulings", ["moderator", "at"])
    op.create_table(
        "erasures",
        Column("subject", _HASH, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "outbox",
        Column("number", _SERIAL, primary_key=True),
        Column("post", _HASH, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("due", BigInteger),
        Column("attempts", Integer, nullable=False),
        Column("error", String(64), index=True),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_outbox_due", "outbox", ["due", "number"])
    op.create_index("ix_outbox_post", "outbox", ["post", "number"])
    op.create_table("consumer_groups", Column("name", _HASH, primary_key=True))
