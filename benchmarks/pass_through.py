"""The least that a worker could cost: aiokafka copies each record from one topic to another, then commits."""

import asyncio
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def main(brokers: str, source: str, target: str) -> None:
    group = {"group_id": "pass-through", "auto_offset_reset": "earliest", "enable_auto_commit": False}
    async with (
        AIOKafkaConsumer(source, bootstrap_servers=brokers, **group) as consumer,
        AIOKafkaProducer(bootstrap_servers=brokers, enable_idempotence=True) as producer,
    ):
        while True:
            fetched = await consumer.getmany(timeout_ms=1_000, max_records=1_024)
            if records := [record for part in fetched.values() for record in part]:
                await asyncio.gather(*[await producer.send(target, record.value, record.key) for record in records])
                await consumer.commit()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
