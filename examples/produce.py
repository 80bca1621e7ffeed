"""Produce one post: python examples/produce.py ID AUTHOR TEXT"""

import json
import os
import sys

from confluent_kafka import Producer

post_id, author, text = sys.argv[1:]
brokers, topic = os.environ.get("TONEDOWN_BROKERS", "127.0.0.1:9092"), os.environ.get("TONEDOWN_TOPIC", "posts")

failures = []
producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
post = json.dumps({"id": post_id, "author": author, "text": text})
# Outputs keep the key, and posts with one key keep their order.
producer.produce(topic, post, key=author, on_delivery=lambda error, _: error and failures.append(error))
if producer.flush(30) or failures:
    sys.exit(f"not delivered: {failures or 'no answer from Kafka'}")
