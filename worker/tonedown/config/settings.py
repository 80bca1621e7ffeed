"""Every setting. Each is the variable `TONEDOWN_<NAME>`, or a file of that name in `TONEDOWN_SECRETS_DIR`."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import (
    AwareDatetime,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from tonedown.config.setting_types import (
    Addresses,
    Codes,
    FieldPath,
    FieldPaths,
    Mechanism,
    NamedKeys,
    Networks,
    Pairs,
    Pivot,
    Precision,
    RedisUrl,
    SecretAddress,
    SigningSecret,
    Topic,
    WebAddress,
    split_commas,
)
from tonedown.contract.errors import Fatal
from tonedown.contract.messages import MOST_ALTERNATIVES


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TONEDOWN_", env_ignore_empty=True)

    brokers: Addresses = Field("127.0.0.1:9092", description="Kafka brokers, with commas between")
    kafka_tls: bool = Field(False, description="Use TLS to Kafka")
    kafka_ca_file: FilePath | None = Field(None, description="Trust this authority, not the system's; implies TLS")
    kafka_cert_file: FilePath | None = Field(None, description="A client certificate, in PEM; implies TLS")
    kafka_key_file: FilePath | None = Field(None, description="That certificate's key, if it is in a file of its own")
    kafka_sasl_mechanism: Mechanism | None = Field(
        None, description="`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`"
    )
    kafka_username: str | None = Field(None, description="The SASL user, or OAuth's client id")
    kafka_password: SecretStr | None = Field(None, description="The SASL password, or OAuth's client secret")
    kafka_oauth_url: WebAddress | None = Field(None, description="The token endpoint, for `OAUTHBEARER`")
    kafka_oauth_scope: str | None = Field(None, description="The scope to ask it for")
    kafka_oauth_extensions: Pairs = Field("", description="SASL extensions, as `name=value,name=value`")
    kafka_aws_region: str | None = Field(None, description="The cluster's region, for `AWS_MSK_IAM`, which implies TLS")
    kafka_request_timeout: float = Field(10, ge=1, le=600, description="Seconds for one request to a broker")

    topic: Topic = Field("posts", description="The input topic")
    moderated_topic: Topic = Field("", description="Verdicts; `<topic>.moderated` if unset")
    flagged_topic: Topic = Field("", description="From one agent to the other; `<topic>.flagged` if unset")
    rewrites_topic: Topic = Field("", description="Rewrites; `<topic>.rewrites` if unset")
    dead_topic: Topic = Field("", description="Dead letters; `<topic>.dead` if unset")
    feedback_topic: Topic = Field("", description="Corrections; `<topic>.feedback` if unset")
    outcomes_topic: Topic = Field("", description="Each held post's state, from the desk; `<topic>.outcomes` if unset")
    erasures_topic: Topic = Field("", description="What `erase` has erased; `<topic>.erasures` if unset")
    classify_group: str = Field("tonedown-classify", description="The classify agent's consumer group")
    rewrite_group: str = Field("tonedown-rewrite", description="The rewrite agent's consumer group")
    desk_group: str = Field("tonedown-desk", description="The desk's consumer group")
    start_from: Literal["earliest", "latest"] | AwareDatetime = Field(
        "earliest", description="Where a new classify group starts: `earliest`, `latest` or an RFC 3339 time"
    )
    partitions: int = Field(12, ge=1, description="Partitions of a topic that `topics create` makes")
    replication_factor: int | None = Field(None, ge=1, description="Its replicas; the broker's default if unset")
    retention_hours: int = Field(168, ge=1, description="Its retention")

    input_format: str = Field("json", description="`json`, `text` for bare UTF-8, or `registry`")
    schema_registry_url: WebAddress | None = Field(None, description="For the format `registry`")
    schema_registry_username: str | None = Field(None, description="Its user or API key")
    schema_registry_password: SecretStr | None = Field(None, description="Its password or API secret")
    schema_registry_ca_file: FilePath | None = Field(None, description="Trust this authority, not the system's")
    schema_registry_cert_file: FilePath | None = Field(None, description="A client certificate with its key, in PEM")
    text_field: FieldPath = Field("text", description="The dotted path to a post's text")
    text_fields: FieldPaths | None = Field(None, description="Several such paths, with commas between, in its place")
    channel_field: FieldPath | None = Field(None, description="The dotted path to its channel, or `header:NAME`")
    author_field: FieldPath | None = Field(None, description="Likewise for its author, which behaviour needs")
    thread_field: FieldPath | None = Field(None, description="Likewise for its thread")
    id_field: FieldPath = Field("id", description="The dotted path to its id")
    on_missing_text: Literal["dead", "skip"] = Field("dead", description="`dead` or `skip`, for a record with no text")
    max_dead_share: float | None = Field(
        None, gt=0, le=1, description="Stop, uncommitted, if more of the latest records are dead; if unset, if all are"
    )
    include_post: bool = Field(True, description="Copy the post into its verdict")
    # The upper bounds keep every output under a broker's default limit of 1 MiB.
    max_text_chars: int = Field(40_000, ge=1, le=100_000, description="The longest text; at most 100,000")
    max_record_bytes: int = Field(
        262_144, ge=1, le=327_680, description="The largest record, with key and headers; at most 320 KiB"
    )

    policy: FilePath | None = Field(None, description="A policy file")
    members: Path | None = Field(None, description="A members file, a folder that `train` wrote, or `paper`")
    languages: Codes = Field(
        "", description="Which of the members' languages to support, such as `en,de`; all if unset"
    )
    model_dir: Path | None = Field(None, description="The Triton model repository; in the cache folder if unset")
    precision: Precision = Field("auto", description="On a CPU: `int8`, `bf16` or `fp32`; `auto` is int8 on x86")
    cpu_engine: Literal["auto", "openvino", "torch"] = Field(
        "auto",
        description="For encoders in int8: `openvino`, `torch`, or `auto` for OpenVINO with VNNI or AMX",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where models run and train: `cpu`, `cuda`, or `auto` for a GPU if one works"
    )
    require_gpu: bool = Field(False, description="Fail to load the models where they would run on a CPU")
    cascade: bool = Field(False, description="Let the first member answer alone when it is sure that a post is neutral")
    cascade_threshold: float = Field(0.9, gt=0.5, le=1, description="The neutral score that counts as sure")
    cache_dir: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("tonedown"),
        description="For built models, Kafka and corpora; the user's cache folder if unset",
    )

    rule_reader: Literal["model", "llm"] = Field(
        "model", description="What reads rules in plain words: the shipped `model`, or `llm`, to which posts then go"
    )

    strategies: str = Field("generate", description="Rewrite strategies, in the order to try them")
    llm_url: WebAddress | None = Field(None, description="For `llm`: an OpenAI-compatible address, up to its `/v1`")
    llm_model: str | None = Field(None, description="The model to ask there")
    llm_api_key: SecretStr | None = Field(None, description="Its key")
    llm_timeout: float = Field(10, gt=0, description="Seconds for an answer, before the next strategy takes over")
    llm_request: dict[str, Any] | None = Field(
        None, description="Fields to add to each request, as a JSON object, such as `temperature`"
    )
    pivot: Pivot = Field("fr", description="For `backtranslate`, when models are built: `fr`, `de`, `ru` or `hi`")
    papers_dir: Path | None = Field(None, description="What `reproduce` writes; `papers` in the cache folder if unset")
    rewrite_min_confidence: float | None = Field(
        None, ge=0, le=1, description="Make no suggestion under this confidence; the calibration's if unset"
    )
    rewrite_alternatives: int = Field(
        0, ge=0, le=MOST_ALTERNATIVES, description="How many further suggestions a rewrite may hold; at most 2"
    )
    rewrite_calibration: FilePath | None = Field(None, description="A file from `tonedown calibrate`, for your models")
    rewrite_max_chars: int = Field(5_000, ge=1, le=20_000, description="A longer post is answered `too_long`")
    rewrite_timeout: float = Field(60, gt=0, description="Seconds for a batch, after which the rest get `timeout`")
    rewrite_max_age: float | None = Field(
        None, gt=0, description="Seconds after its verdict that a post is `expired`; never if unset"
    )

    triton_url: Addresses = Field("127.0.0.1:8001", description="Triton's gRPC addresses; calls spread over them all")
    triton_tls: bool = Field(False, description="Use TLS to Triton")
    triton_ca_file: FilePath | None = Field(None, description="Trust this authority, not the system's; implies TLS")
    triton_timeout: float = Field(20, gt=0, description="Seconds for one call; doubled after each timeout, to 8 times")
    triton_request_bytes: int = Field(8_192, ge=512, description="Text in one call; 65,536 suits a GPU")
    redis_url: RedisUrl = Field(
        SecretStr("redis://127.0.0.1:6379/0"), description="`rediss://` for TLS; `off` for no cache"
    )
    redis_password: SecretStr | None = Field(None, description="Redis's password, if it is not in the URL")
    redis_ca_file: FilePath | None = Field(None, description="An authority to trust for `rediss://`")
    redis_sentinel_master: str | None = Field(None, description="Which to use, if the URL is a Sentinel with several")
    cache_seconds: int = Field(86_400, ge=1, description="How long a cache entry lives")

    batch_size: int = Field(256, ge=1, le=10_000, description="The most posts in a batch; a 16th of it for rewrites")
    batch_bytes: int = Field(65_536, ge=1, description="A batch closes once its records are this large")
    batch_wait_ms: int = Field(150, ge=0, description="How long a batch waits to fill; 10 suits a GPU")
    batches_in_flight: int = Field(3, ge=1, le=64, description="Batches that a worker has in hand at once")
    session_timeout: float = Field(20, ge=6, description="Seconds before a silent worker's partitions move")
    drain_timeout: float = Field(15, ge=0, description="Seconds to finish batches on SIGTERM or a rebalance")
    stuck_timeout: float = Field(300, gt=0, description="Seconds without progress before `/healthz` fails")
    http_host: str = Field("127.0.0.1", description="Where health and metrics listen")
    http_port: int | None = Field(
        None,
        ge=1,
        le=65_534,
        description="Their port (`--role all` takes the next too); the first free from 9464 if unset",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="`debug` to `error`")

    api_host: str = Field("127.0.0.1", description="Where `serve` listens")
    api_port: int = Field(8470, ge=1, le=65_535, description="Its port")
    api_public_url: WebAddress | None = Field(
        None, description="Its address behind a proxy: an allowed `Host`, and the root in the discovery document"
    )
    api_keys: SecretStr | None = Field(None, description="The keys that its POST routes take, with commas between")
    api_server_keys: SecretStr | None = Field(
        None, description="Further keys, for your own servers alone: they may record verdicts and change outcomes"
    )
    api_record: bool = Field(False, description="Publish the verdicts and rewrites of your servers' requests to Kafka")
    help_url: WebAddress = Field(
        "https://findahelpline.com", description="Where the page at `/` sends an author who may need help"
    )
    api_allow_anonymous: bool = Field(False, description="Let it listen beyond loopback with no keys")
    api_origins: str = Field("", description="The origins whose pages may call it, with commas between")
    api_max_wait: float = Field(5, gt=0, description="Seconds that a request may wait for its turn, before a 429")
    api_rewrite_timeout: float = Field(5, gt=0, description="Seconds for a request's rewrites, before `timeout`")

    desk_host: str = Field("127.0.0.1", description="Where `desk` listens")
    desk_port: int = Field(8480, ge=1, le=65_535, description="Its port")
    desk_public_url: WebAddress | None = Field(None, description="Its address, if it is reached by a DNS name")
    desk_db: SecretStr | None = Field(
        None, description="A SQLAlchemy URL of SQLite or PostgreSQL; a file in the user's data folder if unset"
    )
    desk_retention_days: float = Field(30, gt=0, description="How long it keeps a post after its last change")
    moderator_keys: NamedKeys | None = Field(
        None, description="The moderators' logins, as `name:key,name:key`. The HTTP API takes them too"
    )
    desk_user_header: str | None = Field(None, description="Or the header in which a proxy names the moderator")
    desk_trusted_proxies: Networks = Field(
        "127.0.0.1/32,::1/128", description="The addresses or networks whose header is believed, with commas between"
    )
    webhook_url: SecretAddress | None = Field(None, description="Where the desk posts each outcome")
    webhook_secret: SigningSecret | None = Field(
        None, description="Which signs it: `whsec_` and random bytes in base64"
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name in ("moderated", "flagged", "rewrites", "dead", "feedback", "outcomes", "erasures"):
            setattr(self, f"{name}_topic", getattr(self, f"{name}_topic") or f"{self.topic}.{name}")
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("TONEDOWN_TOPIC and the seven TONEDOWN_*_TOPIC names must all differ")
        needed = {"OAUTHBEARER": "kafka_oauth_url", "AWS_MSK_IAM": "kafka_aws_region"}.get(
            self.kafka_sasl_mechanism or ""
        )
        if needed and not getattr(self, needed):
            raise ValueError(f"{self.kafka_sasl_mechanism} needs TONEDOWN_{needed.upper()}")
        login = self.kafka_sasl_mechanism, self.kafka_username, self.kafka_password
        if self.kafka_sasl_mechanism != "AWS_MSK_IAM" and len({not value for value in login}) > 1:
            raise ValueError("set all of TONEDOWN_KAFKA_SASL_MECHANISM, _USERNAME and _PASSWORD, or none")
        if bool(self.webhook_url) != bool(self.webhook_secret):
            raise ValueError("set both TONEDOWN_WEBHOOK_URL and TONEDOWN_WEBHOOK_SECRET, or neither")
        return self

    @property
    def moderators(self) -> dict[str, str]:
        """Return each moderator's name, by key."""
        return {key: name for name, key in (pair.split(":", 1) for pair in split_commas(self.moderator_keys))}

    @property
    def desk_file(self) -> Path:
        """Return where the desk's database is if no URL names it, which is where `up` keeps it by default."""
        return self.desk_file_in(platformdirs.user_data_path("tonedown"))

    def desk_file_in(self, data_folder: Path) -> Path:
        return data_folder / "desk" / f"{self.moderated_topic}.sqlite"

    @property
    def cascade_at(self) -> float | None:
        return self.cascade_threshold if self.cascade else None

    @property
    def language_codes(self) -> list[str]:
        return self.languages.split(",") if self.languages else []

    @property
    def papers(self) -> Path:
        return (self.papers_dir or self.cache_dir / "papers").resolve()

    def trained(self, strategy: str) -> Path:
        """Where `reproduce` leaves a strategy's model."""
        return self.papers / "models" / strategy

    @property
    def rewrite_batch_size(self) -> int:
        return max(self.batch_size // 16, 1)

    @property
    def topics(self) -> list[str]:
        return [*self.text_topics, *self.compacted_topics]

    @property
    def text_topics(self) -> list[str]:
        return [*self.worker_topics, self.feedback_topic]

    @property
    def compacted_topics(self) -> list[str]:
        return [self.outcomes_topic, self.erasures_topic]

    @property
    def worker_topics(self) -> list[str]:
        return [self.topic, self.moderated_topic, self.flagged_topic, self.rewrites_topic, self.dead_topic]

    @property
    def text_paths(self) -> list[str]:
        return self.text_fields.split(",") if self.text_fields else [self.text_field]

    @property
    def context_paths(self) -> dict[str, str]:
        """Return the path or header's name of the channel, the author and the thread, for those that are set."""
        fields = {"channel": self.channel_field, "author": self.author_field, "thread": self.thread_field}
        return {name: path.removeprefix("header:") for name, path in fields.items() if path}

    @property
    def context_headers(self) -> dict[str, str]:
        """Return those of `context_paths` that name a header."""
        return {name: path for name, path in self.context_paths.items() if getattr(self, f"{name}_field") != path}


def load_settings() -> Settings:
    """Read the environment. The error names the variable but never its value, which may be a secret."""
    secrets = os.environ.get("TONEDOWN_SECRETS_DIR") or None
    if secrets and not Path(secrets).is_dir():
        raise Fatal("TONEDOWN_SECRETS_DIR: no such folder")
    try:
        return Settings(_secrets_dir=secrets)
    except ValidationError as error:
        first = error.errors()[0]
        name = "".join(f"TONEDOWN_{part}: ".upper() for part in first["loc"][:1])
        causes = [e["msg"].removeprefix("Value error, ") for e in error.errors() if e["loc"][:1] == first["loc"][:1]]
        raise Fatal(name + ", or: ".join(causes)) from None
