"""Store each verdict once, however often it is delivered: python examples/read_verdicts.py DATABASE"""

import json
import os
import sqlite3
import sys

from confluent_kafka import Consumer

brokers, topic = os.environ.get("TONEDOWN_BROKERS", "127.0.0.1:9092"), os.environ.get("TONEDOWN_TOPIC", "posts")

database = sqlite3.connect(sys.argv[1])
database.execute("CREATE TABLE IF NOT EXISTS verdicts (verdict_id TEXT PRIMARY KEY, post_id TEXT, decision TEXT)")
options = {"group.id": f"{topic}-reader", "auto.offset.reset": "earliest", "enable.auto.offset.store": False}
consumer = Consumer({"bootstrap.servers": brokers, **options})
consumer.subscribe([f"{topic}.moderated"])
try:
    while True:
        record = consumer.poll(1)
        if record is None or record.error():
            continue
        if record.value() is not None:  # else it is a tombstone
            verdict = json.loads(record.value())
            with database:
                database.execute("INSERT OR IGNORE INTO verdicts VALUES (:verdict_id, :id, :decision)", verdict)
        consumer.store_offsets(record)  # only once the verdict is safe
finally:
    consumer.close()
