"""Numbered, keyed posts go in, faults strike under a backlog, and the audit counts what came out."""

import json
import random
import signal
import time
from collections import Counter, defaultdict

import redis
from confluent_kafka.admin import NewPartitions

from harness.site import until

_KEYS = 50
_FLAGGED_EVERY = 10


class Audit:
    def __init__(self, site, sent=0):
        self.site, self.sent = site, sent
        self.seen = {"moderated": set(), "rewrites": set()}
        self.repeats, self.problems = Counter(), Counter()
        self._read, self._last, self._ids = Counter(), {}, defaultdict(set)

    def send(self, count):
        partitions = self.site.partitions()
        for number in range(self.sent, self.sent + count):
            ending = "" if number % _FLAGGED_EVERY else ", you idiot"
            value = json.dumps({"id": number, "text": f"post number {number} about the garden{ending}"})
            key = number % _KEYS
            self.site.producer.produce(self.site.topic, value, f"k{key}", partition=partitions[key % len(partitions)])
        assert self.site.producer.flush(120) == 0
        self.sent += count

    def missing(self, suffix):
        records = self.site.poll(suffix)
        for record in records[self._read[suffix] :]:
            self._note(suffix, record.key(), json.loads(record.value()))
        self._read[suffix] = len(records)
        return len(range(0, self.sent, 1 if suffix == "moderated" else _FLAGGED_EVERY)) - len(self.seen[suffix])

    def _note(self, suffix, key, message):
        number = int(message["id"])
        if suffix == "moderated":
            ids = self._ids[number, message["model"], message["policy"]]
            ids.add(message["verdict_id"])
            self.problems["repeat with another id"] += len(ids) > 1
            self.problems["wrong verdict"] += message["decision"] != ("allow" if number % _FLAGGED_EVERY else "flag")
        if number in self.seen[suffix]:
            self.repeats[suffix] += 1
            return
        self.seen[suffix].add(number)
        lane = suffix, key, message["source"]["partition"]
        self.problems["out of order"] += number < self._last.get(lane, -1)
        self._last[lane] = number

    def settle(self, seconds=120):
        until(lambda: not self.missing("moderated") and not self.missing("rewrites"), seconds)
        assert not +self.problems
        assert not self.site.poll("dead")


class Bounce:
    """Each fault returns once what it broke is back."""

    def __init__(self, servers, site, seed):
        self.servers, self.site, self.rng, self.audit = servers, site, random.Random(seed), Audit(site)
        self.workers = {role: site.worker(role, wait=False) for role in ("classify", "rewrite")}
        self.cache = redis.Redis(port=servers.ports["redis"])
        self.slowest, self.under_backlog = Counter(), 0

    def busy_with(self, posts):
        """Whether some of them still wait when the first have their verdicts."""
        done = len(self.audit.seen["moderated"])
        self.audit.send(posts)
        until(lambda: not self.audit.missing("moderated") or len(self.audit.seen["moderated"]) > done)
        return self.audit.missing("moderated") > 0

    def strike(self, name, posts):
        # A fast machine can be through them all between two looks, and then gets more.
        self.under_backlog += any(self.busy_with(posts * times) for times in (1, 2, 4))
        struck = time.monotonic()
        FAULTS[name](self)
        since = struck if name.startswith("worker") else time.monotonic()
        self.audit.send(_KEYS)  # on every partition, so that the wait below shows them all moving again
        if name == "triton hung":  # it can crash as it wakes, and is then restarted, as Compose or Kubernetes would
            until(lambda: self.servers.heal() or not any(map(self.audit.missing, self.audit.seen)))
        self.audit.settle()
        self.slowest[name] = max(self.slowest[name], round(time.monotonic() - since, 1))

    def replace(self, role, number):
        self.workers[role].process.send_signal(number)
        assert self.workers[role].process.wait(60) == (0 if number == signal.SIGTERM else -number)
        self.workers[role] = self.site.worker(role, wait=False)

    def freeze_worker(self):
        frozen = self.workers["classify"]
        frozen.signal_all(signal.SIGSTOP)
        other = self.site.worker()  # ready only once the frozen one's session is over
        frozen.signal_all(signal.SIGCONT)
        self.audit.send(200)
        other.stop()

    def scale(self):
        more = [self.site.worker(wait=False) for _ in range(3)]
        for child in more:
            child.wait_ready()
            self.audit.send(300)
        for child in more:
            self.audit.send(300)
            child.stop()

    def outage(self, name, number, seconds=3):
        child = getattr(self.servers, name)
        if number == signal.SIGSTOP:
            child.signal_all(number)
        else:
            child.stop(30 if number == signal.SIGTERM else 0)
        time.sleep(seconds + self.rng.random())
        self.servers.heal()

    def hang_triton(self):
        self.outage("triton", signal.SIGSTOP, float(self.site.settings.get("triton_timeout", 20)) + 1)

    def fill_redis(self):
        self.cache.config_set("maxmemory-policy", "noeviction", "maxmemory", 1)
        self.audit.send(200)
        self.audit.settle()
        self.cache.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "256mb")

    def refuse_writes(self, suffix):
        self.site.configure(suffix, "max.message.bytes", 20)
        self.audit.send(200)
        time.sleep(3)
        self.site.configure(suffix, "max.message.bytes", 1048588)

    def add_partitions(self):
        count = len(self.site.partitions()) + 2
        self.site.admin.create_partitions([NewPartitions(self.site.topic, count)])[self.site.topic].result()
        until(lambda: len(self.site.partitions()) == count)
        until(lambda: len(self.site.producer.list_topics(self.site.topic).topics[self.site.topic].partitions) == count)


FAULTS = {
    "worker killed": lambda b: b.replace("classify", signal.SIGKILL),
    "worker stopped": lambda b: b.replace("classify", signal.SIGTERM),
    "worker for rewrites killed": lambda b: b.replace("rewrite", signal.SIGKILL),
    "worker frozen": Bounce.freeze_worker,
    "replicas 1, 4, 1": Bounce.scale,
    "kafka restarted": lambda b: b.outage("kafka", signal.SIGTERM),
    "kafka killed": lambda b: b.outage("kafka", signal.SIGKILL),
    "triton killed": lambda b: b.outage("triton", signal.SIGKILL, 0),
    "triton hung": Bounce.hang_triton,
    "triton with another model": lambda b: b.servers.serve("other" if b.servers.version == "members" else "members"),
    "redis killed": lambda b: b.outage("redis", signal.SIGKILL),
    "redis hung": lambda b: b.outage("redis", signal.SIGSTOP),
    "redis full": Bounce.fill_redis,
    "verdicts refused": lambda b: b.refuse_writes("moderated"),
    "flagged posts refused": lambda b: b.refuse_writes("flagged"),
    "rewrites refused": lambda b: b.refuse_writes("rewrites"),
    "partitions added": Bounce.add_partitions,
}
