"""What is erased or deleted comes out of no command, on real Kafka and with no desk."""

import json

import pytest
import redis
from harness.site import json_lines

from tonedown.history.erasures import Cutoff, Erasures, subject

SECRETS = {"by-id": "walrus", "by-author": "heron", "deleted": "otter", "kept": "badger"}


@pytest.mark.extended
def test_erased_text_is_in_no_command_and_not_in_redis(site, servers):
    site.settings |= {"author_field": "author"}
    site.worker("all")
    for name, word in SECRETS.items():
        post = {"id": name, "author": f"{name}-author", "text": f"the {word} broke the build again, you idiot"}
        site.produce(post | {"text": 7, "body": word}, post, key=f"row {name}")
    assert all(word in str(site.messages("rewrites", 4)) for word in SECRETS.values())
    for verdict in site.messages("moderated", 4):
        said, text = {"decision": "flag", "note": verdict["post"]["text"]}, verdict["post"]["text"]
        forms = [{"verdict_id": verdict["verdict_id"]}, {"id": verdict["id"], "text": text}, {"text": text}]
        site.produce(*(said | form for form in forms), to="feedback")
    site.produce(None, {"id": "deleted", "text": "posted anew"}, key="row deleted")
    site.records("rewrites", 5)
    done = site.run("erase", "--id", "by-id", "--author", "by-author-author")
    assert "Erased 2 post(s)" in done.stdout and f"{site.name('feedback')}: by 20" in done.stdout, done.stderr

    tails = [("tail", site.name(topic), "--no-follow") for topic in ("", "moderated", "rewrites", "feedback", "dead")]
    for command in [*tails, ("feedback", "export"), ("dead", "list")]:
        shown = site.run(*command).stdout
        assert [word for word in SECRETS.values() if word in shown] == ["badger"], command
    assert "has been erased" in site.run("explain", "by-author").stderr
    assert "posted anew" in (anew := site.run("explain", "deleted").stdout) and "otter" not in anew
    assert site.run("dead", "replay", "--dry-run").stdout.startswith("would send 0")
    report = json_lines(site.run("report", "--json").stdout)[0]
    assert report["summary"][0]["flag"] == 4 and [row["author"] for row in report["top authors"]] == ["kept-author"]
    cache = redis.Redis(port=servers.ports["redis"])
    assert cache.keys("tonedown:rewrite:*") and b"broke" not in b"".join(cache.mget(cache.keys()))
    assert "broke" not in json.dumps(site.messages("erasures", 3))


def test_erasure_covers_what_came_before_it_even_from_a_clock_that_runs_ahead():
    def covered(written, judged):
        erased = Erasures([(subject("author", "u1"), Cutoff(5_000, 0, "posts.erasures", 0))])
        source = {"topic": "posts", "partition": 0, "offset": 9, "timestamp": written}
        verdict = {"id": "p", "verdict_id": "v", "author": "u1", "source": source}
        return erased.cover(verdict | {"moderated_at": f"1970-01-01T00:00:0{judged}.000Z"}, None)

    assert covered(4_000, 9) and covered(10**12, 4) and not covered(6_000, 7)
