"""The desk is killed under load while the webhook's receiver is down, and nothing is lost."""

import json
import random

import pytest
from harness.desk import Receiver, verdict
from harness.site import get, metric, post, until

from tonedown.app.local.child import free_port

POSTS = 1_200
pytestmark = pytest.mark.extended


def send(site, message, to):
    site.producer.produce(site.name(to), json.dumps(message), key=message["id"])


def load(site, numbers, rng):
    """Send each post with what then happens to it, and return its right last decision, or None if it is deleted."""
    right = {}
    for number in numbers:
        name, fate = f"p{number}", rng.choice(["left", "allowed", "overruled", "edited", "deleted"])
        send(site, first := verdict(name, "flag", 3 * number), "moderated")
        right[name] = {"left": "flag", "overruled": "flag", "deleted": None}.get(fate, "allow")
        for decision in {"allowed": ["allow"], "overruled": ["allow", "flag"], "edited": ["flag"]}.get(fate, []):
            send(site, {"id": name, "verdict_id": first["verdict_id"], "decision": decision}, "feedback")
        if fate == "edited":
            send(site, verdict(name, "allow", 3 * number + 1), "moderated")
        if fate == "deleted":
            site.producer.produce(site.name("moderated"), None, key=name)
    assert site.producer.flush(60) == 0
    return right


def test_no_ruling_or_outcome_is_lost(site, new_database, tmp_path, request):
    site.workers.append(receiver := Receiver(tmp_path))
    receiver.stop(0)
    site.settings |= {"desk_db": new_database(), **receiver.settings}
    on_postgresql, rng = "postgresql" in site.settings["desk_db"], random.Random(0)
    desk, right = site.desk(), load(site, range(POSTS // 3), rng)
    if on_postgresql:
        site.desk(desk_port=free_port())
    send(site, verdict("from the page", "review"), "moderated")
    until(lambda: site.producer.flush(60) or "from the page" in site.outcomes())
    ruling = {"id": "from the page", "verdict_id": "from the page@0", "revision": 1, "decision": "flag"}
    right |= load(site, range(POSTS // 3, 2 * POSTS // 3), rng) | {"from the page": "flag"}
    assert post(desk.port, "api/rulings", {"rulings": [ruling]}, Content_Type="application/json")[1]["ruled"]
    desk.process.kill()
    right |= load(site, range(2 * POSTS // 3, POSTS), rng)
    desk = site.desk()
    if on_postgresql:
        (server := request.getfixturevalue("postgresql")).stop()
        until(lambda: "database" in get(desk.port, "readyz")[1])
        server.start()

    def decisions():
        return {name: outcome["decision"] for name, outcome in site.outcomes().items() if outcome}

    kept = {name: decision for name, decision in right.items() if decision}
    until(lambda: decisions() == kept, 120)  # the dead endpoint delays none of this
    until(lambda: metric(desk.port, "tonedown_webhook_failing") and metric(desk.port, "tonedown_webhook_waiting"))
    # A part of the desk that is backing off reports the database's error until its next attempt.
    until(lambda: not json.loads(get(desk.port, "status")[1])["errors"])
    doctor = site.run("doctor").stdout
    assert "FAILED  desk    the webhook fails (ClientConnectorError)" in doctor
    assert "hush" not in doctor + desk.log.read_text()
    receiver.start()
    until(lambda: json.loads(get(desk.port, "status")[1])["webhook_waiting"] == 0, 120)
    shown = {name: state for name, state in receiver.states().items() if state != "deleted"}
    assert shown == {name: "hidden" if decision == "flag" else "shown" for name, decision in kept.items()}
    assert decisions() == kept and site.outcomes()["from the page"]["by"] == "moderator"


def test_new_database_is_filled_from_kafka_and_a_text_is_found_in_the_input(site, tmp_path):
    site.worker(include_post=False)
    site.produce({"id": "p1", "text": "write to me at someone@crake-street.net"})
    for file in ("first", "second"):
        desk = site.desk(desk_db=f"sqlite:///{tmp_path}/{file}.sqlite")
        until(lambda: json.loads(get(desk.port, "api/queue")[1])["count"] == 1)  # noqa: B023
        (field,) = json.loads(get(desk.port, "api/post?id=p1")[1])["fields"]
        assert field["pieces"] == ["write to me at ", "someone@crake-street.net", ""]
        desk.stop()
