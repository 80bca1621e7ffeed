"""The database's tables. A change here needs a migration in `migrations/versions`.

What users wrote is only ever inside a `body`, as JSON in bytes. Every column that is searched holds a hash, so neither
an id of any length nor a character that a database refuses can stop the agent. Times are in milliseconds.
"""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, String, Table

METADATA = MetaData()
FILTERS = ("rule", "channel", "author", "thread")
_HASH = String(32)
_SERIAL = BigInteger().with_variant(Integer, "sqlite")

# One row for each post that is held or ruled on. All but `revision` and `changed_at` follows from the next two tables.
POSTS = Table(
    "posts",
    METADATA,
    Column("post", _HASH, primary_key=True),
    Column("state", String(8), nullable=False),
    Column("urgency", Integer, nullable=False),
    Column("since", BigInteger, nullable=False),
    *(Column(name, _HASH) for name in FILTERS),
    Column("signature", LargeBinary),  # for finding near copies
    Column("body", LargeBinary),  # the outcome, and the ruling behind it
    Column("revision", Integer, nullable=False),  # raised at each change, so that a ruling on an older one is refused
    Column("changed_at", BigInteger, nullable=False, index=True),
    Index("ix_posts_queue", "state", "urgency", "since"),
    *(Index(f"ix_posts_{name}", name, "state", "urgency", "since") for name in FILTERS),
)

# Verdicts and rewrites, byte for byte as Kafka had them.
MESSAGES = Table(
    "messages",
    METADATA,
    Column("verdict", _HASH, primary_key=True),
    Column("kind", String(8), primary_key=True),
    Column("post", _HASH, nullable=False, index=True),
    Column("key", _HASH, index=True),  # the record's, if it is not the post's id
    Column("body", LargeBinary, nullable=False),
)

RULINGS = Table(
    "rulings",
    METADATA,
    Column("number", _SERIAL, primary_key=True),
    Column("name", _HASH, nullable=False, unique=True),
    Column("post", _HASH, index=True),
    Column("pending", Boolean, nullable=False, index=True),  # the post's verdicts are yet to be looked up in Kafka
    Column("moderator", _HASH),
    Column("at", BigInteger, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
    Index("ix_rulings_moderator", "moderator", "at"),
)

# The topics are read in any order, so an erasure must also stop what arrives after it, or is looked up in Kafka.
ERASURES = Table(
    "erasures",
    METADATA,
    Column("subject", _HASH, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

# Outcomes, written in the transaction that changes the post. Each waits for Kafka, and then for the webhook.
OUTBOX = Table(
    "outbox",
    METADATA,
    Column("number", _SERIAL, primary_key=True),
    Column("post", _HASH, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("due", BigInteger),  # for the webhook; null until Kafka has it
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", String(64), index=True),
    Index("ix_outbox_due", "due", "number"),
    Index("ix_outbox_post", "post", "number"),
    sqlite_autoincrement=True,
)

# It has a row for each consumer group whose offsets are this database's.
GROUPS = Table("consumer_groups", METADATA, Column("name", _HASH, primary_key=True))
