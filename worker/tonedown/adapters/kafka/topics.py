"""Make and check topics."""

import asyncio
from datetime import UTC, datetime, timedelta

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import InvalidConfigurationError, PolicyViolationError, TopicAlreadyExistsError, for_code

from tonedown.adapters.kafka import connect
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal

_SEGMENTS = 24  # in one retention; Kafka deletes whole segments, so a record outstays it by up to one segment's time
_SHORTEST_SEGMENT_MS = 600_000
_FOR_EVER_MS = 100 * 365 * 86_400_000
_CONFIG_REFUSED = (InvalidConfigurationError.errno, PolicyViolationError.errno)


async def _request(
    admin: AIOKafkaAdminClient, settings: Settings, names: list[str], config: dict[str, str]
) -> dict[str, tuple[int, str | None]]:
    """Ask for the topics, and return the error code and message for each."""
    if not names:
        return {}
    wanted = [NewTopic(name, settings.partitions, 1, topic_configs=config) for name in names]
    for topic in wanted:
        topic.replication_factor = settings.replication_factor or -1  # NewTopic itself refuses the broker's default
    return {name: (code, message) for name, code, message in (await admin.create_topics(wanted)).topic_errors}


async def create(settings: Settings) -> tuple[list[str], dict[str, str]]:
    """Make the topics that are missing. Return their names, and why any that no worker needs could not be made."""
    retention_ms = settings.retention_hours * 3_600_000
    retention = {"retention.ms": str(retention_ms)}
    rolling = {"segment.ms": str(max(retention_ms // _SEGMENTS, _SHORTEST_SEGMENT_MS))}
    async with connect.admin(settings) as admin:
        existing = await admin.list_topics()
        missing = [name for name in settings.topics if name not in existing]
        compacted = [name for name in missing if name in settings.compacted_topics]
        answers = await _request(admin, settings, [n for n in missing if n not in compacted], retention | rolling)
        # Some services, such as MSK Serverless, manage segments themselves.
        again = [name for name, (code, _) in answers.items() if code in _CONFIG_REFUSED]
        answers |= await _request(admin, settings, again, retention)
        answers |= await _request(admin, settings, compacted, {"cleanup.policy": "compact"})
        made, refused = [], {}
        for name, (code, message) in answers.items():
            if code == 0:
                made.append(name)
            elif code != TopicAlreadyExistsError.errno:
                refusal = f"cannot make the topic {name}: {message or for_code(code).__name__}"
                if name in settings.worker_topics:
                    raise Fatal(refusal)
                refused[name] = refusal
        while not set(made) <= set(await admin.list_topics()):
            await asyncio.sleep(0.1)
        return made, refused


async def require(settings: Settings, names: list[str]) -> list[TopicPartition]:
    """Return the topics' partitions, or raise `Fatal`. It lists topics first, since asking by name could create one."""
    async with connect.admin(settings) as admin:
        existing = await admin.list_topics()
        if missing := [name for name in names if name not in existing]:
            raise Fatal(f"Kafka has no topic {', '.join(missing)} that this user may see: run `tonedown topics create`")
        described = await admin.describe_topics(names)
    return sorted(
        TopicPartition(topic["topic"], part["partition"]) for topic in described for part in topic["partitions"]
    )


def _expiry(config: dict[str, str]) -> datetime | None:
    if "delete" not in config.get("cleanup.policy", "") or int(config.get("retention.ms", -1)) < 0:
        return None
    lasts = int(config["retention.ms"]) + int(config.get("segment.ms", 0))
    return datetime.now(UTC) + timedelta(milliseconds=lasts) if lasts < _FOR_EVER_MS else None


async def expiries(settings: Settings, names: list[str]) -> dict[str, datetime | None]:
    """Return when all that each existing topic holds now is gone. That is None if never, or if Kafka does not say."""
    async with connect.admin(settings) as admin:
        existing = await admin.list_topics()
        wanted = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names if name in existing]
        described = [resource for answer in await admin.describe_configs(wanted) for resource in answer.resources]
    configs = {name: {entry[0]: entry[1] for entry in entries} for *_, name, entries in described}
    return {name: _expiry(configs[name]) for name in names if name in configs}
