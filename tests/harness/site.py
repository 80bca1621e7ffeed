"""One test's topics and workers on the shared servers, seen through a client that is not the worker's."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from tonedown.app.local.child import HOST, Child, free_port

TONEDOWN = (sys.executable, "-P", "-m", "tonedown")
OUTPUTS = ("moderated", "flagged", "rewrites", "feedback", "outcomes", "erasures", "dead")


def patched(code):
    """A worker's command, with a defect."""
    imports = "import asyncio; from tonedown.stream.deliver import Delivery; from tonedown.app.main import main"
    return sys.executable, "-P", "-c", f"{imports}\n{code}\nmain()"


def until(condition, seconds=90):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


def get(port, route):
    """The status and the body, or 0 if nothing answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{HOST}:{port}/{route}", timeout=5) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def post(port, route, body, **headers):
    """The status, the JSON and the headers."""
    connection = http.client.HTTPConnection(HOST, port, timeout=60)
    with contextlib.closing(connection):
        content = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request("POST", f"/{route}", content, {name.replace("_", "-"): v for name, v in headers.items()})
        answer = connection.getresponse()
        return answer.status, json.loads(answer.read()), answer.headers


def api(folder, *options, **settings):
    port = free_port()
    environment = variables(settings | {"api_port": port})
    child = Child(
        f"api-{port}", [*TONEDOWN, "serve", *options], folder, lambda: get(port, "readyz")[0] == 200, environment
    )
    child.port = port
    child.wait_ready(90)
    return child


def metric(port, name, **labels):
    samples = (s for family in text_string_to_metric_families(get(port, "metrics")[1]) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def variables(settings):
    return {f"TONEDOWN_{name.upper()}": str(value) for name, value in settings.items()}


def tonedown(*arguments, stdin=None, **settings):
    environment = os.environ | variables(settings)
    return subprocess.run(
        [*TONEDOWN, *map(str, arguments)], env=environment, input=stdin, capture_output=True, text=True
    )


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Site:
    def __init__(self, folder, brokers, partitions=4, topic=None, **settings):
        self.folder, self.topic = folder, topic or f"t{uuid.uuid4().hex[:8]}"
        groups = {f"{role}_group": f"{self.topic}-{role}" for role in ("classify", "rewrite", "desk")}
        self.settings = {"brokers": brokers, "topic": self.topic, **groups, **settings}
        self.settings |= {"desk_port": free_port(), "desk_db": f"sqlite:///{folder}/desk.sqlite"}
        self.client = {"bootstrap.servers": brokers, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.admin = AdminClient(self.client)
        self.producer = Producer(self.client | {"enable.idempotence": True, "message.max.bytes": 2 << 20})
        self.workers, self._readers = [], {}
        if not topic:
            wanted = [NewTopic(self.name(suffix), partitions) for suffix in ("", *OUTPUTS)]
            for made in self.admin.create_topics(wanted).values():
                made.result()
            until(lambda: self.name("dead") in self.admin.list_topics(timeout=30).topics)

    def name(self, suffix):
        return f"{self.topic}.{suffix}".strip(".")

    def partitions(self, suffix=""):
        return sorted(self.admin.list_topics(self.name(suffix), timeout=60).topics[self.name(suffix)].partitions)

    def configure(self, suffix, name, value):
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.name(suffix), incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()

    def produce(self, *values, to="", **options):
        """A string is a post's text, a dict is a post, and bytes or None go as they are."""
        for value in values:
            value = {"text": value} if isinstance(value, str) else value
            self.producer.produce(self.name(to), json.dumps(value) if isinstance(value, dict) else value, **options)
        assert self.producer.flush(60) == 0

    def poll(self, suffix):
        """Every record of the topic so far."""
        if suffix not in self._readers:
            reader = Consumer(
                self.client | {"group.id": "reader", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
            )
            reader.assign([TopicPartition(self.name(suffix), n, OFFSET_BEGINNING) for n in self.partitions(suffix)])
            self._readers[suffix] = reader, []
        reader, records = self._readers[suffix]
        records += [record for record in reader.consume(10_000, 0.05) if not record.error()]
        return records

    def records(self, suffix, count):
        until(lambda: len(self.poll(suffix)) >= count)
        return self.poll(suffix)

    def messages(self, suffix, count):
        return [record.value() and json.loads(record.value()) for record in self.records(suffix, count)]

    def committed(self, role="classify"):
        """The sum of the group's committed offsets."""
        suffix = "" if role == "classify" else "flagged"
        consumer = Consumer(self.client | {"group.id": self.settings[f"{role}_group"], "enable.auto.commit": False})
        try:
            places = [TopicPartition(self.name(suffix), number) for number in self.partitions(suffix)]
            return sum(max(place.offset, 0) for place in consumer.committed(places, 30))
        finally:
            consumer.close()

    def worker(self, role="classify", command=TONEDOWN, wait=True, **settings):
        port = free_port()
        environment = variables(self.settings | {"http_port": port} | settings)
        arguments = [*command, "worker", "--role", role]
        name = f"{role}-{uuid.uuid4().hex[:4]}"
        child = Child(name, arguments, self.folder, lambda: get(port, "readyz")[0] == 200, environment)
        child.port = port
        self.workers.append(child)
        if wait:
            child.wait_ready(90)
        return child

    def api(self, **settings):
        self.workers.append(api(self.folder, **self.settings | settings))
        return self.workers[-1]

    def desk(self, command=TONEDOWN, wait=True, **settings):
        port = (settings := self.settings | settings)["desk_port"]
        name, environment = f"desk-{uuid.uuid4().hex[:4]}", variables(settings)
        child = Child(name, [*command, "desk"], self.folder, lambda: get(port, "readyz")[0] == 200, environment)
        child.port, child.url = port, f"http://{HOST}:{port}"
        self.workers.append(child)
        if wait:
            child.wait_ready(90)
        return child

    def outcomes(self):
        """Each post's last outcome so far, with None for a tombstone."""
        return {r.key().decode(): r.value() and json.loads(r.value()) for r in self.poll("outcomes")}

    def run(self, *arguments, **settings):
        return tonedown(*arguments, **self.settings | settings)

    def close(self):
        for child in self.workers:
            child.stop(0)
        for reader, _ in self._readers.values():
            reader.close()
