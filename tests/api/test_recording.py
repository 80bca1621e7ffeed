"""Which requests are recorded, and whose feedback can change an outcome."""

import pytest
from harness.contract import fits
from harness.site import post, until

from tonedown.api.guard import Guard
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal

KEYS = {"api_keys": "author", "api_server_keys": "server", "moderator_keys": "m1:moderator"}
POST = {"id": "p1", "text": "the build broke again, you idiot"}
ANALYZE = {"comment": {"text": "Fine. You idiot."}, "requestedAttributes": {"INSULT": {}}, "spanAnnotations": True}


@pytest.mark.parametrize(
    ("settings", "query", "headers", "status", "recorded"),
    [
        ({}, "", {}, 200, False),
        ({}, "record=true", {}, 403, False),
        (KEYS, "key=server", {}, 200, False),
        (KEYS, "key=server&record=true", {}, 200, True),
        (KEYS, "key=author&record=true", {}, 403, False),
        (KEYS | {"api_record": True}, "key=author", {}, 200, False),
        (KEYS | {"api_record": True}, "key=moderator", {}, 200, True),
        (KEYS | {"api_record": True}, "key=server&record=false", {}, 200, False),
        ({"api_record": True}, "", {}, 200, True),
        ({"api_record": True}, "", {"X_Forwarded_For": "192.0.2.1"}, 200, False),
        ({"api_record": True, "api_origins": "*"}, "", {"Origin": "https://site.example"}, 200, False),
    ],
)
def test_only_a_server_that_asks_is_recorded(serve, settings, query, headers, status, recorded):
    api = serve(**settings)
    assert api.post(f"v1/check?{query}", POST, **headers)[0] == status
    assert api.written == [("posts.moderated", b"p1"), ("posts.rewrites", b"p1")] * recorded
    for message, schema in zip(api.sent, ("verdict", "rewrite"), strict=False):
        fits(message, schema)


def test_other_apis_record_the_whole_comment_unless_it_is_not_to_be_stored(serve):
    api = serve(api_record=True)
    api.post("v1alpha1/comments:analyze", ANALYZE | {"clientToken": "draft", "doNotStore": True})
    api.post("v1alpha1/comments:analyze", ANALYZE | {"clientToken": "c7"})
    assert api.written == [("posts.moderated", b"c7"), ("posts.flagged", b"c7")]
    assert api.sent[0]["post"] == "Fine. You idiot."
    assert api.post("v1/moderations", {"input": "tea"})[1]["results"][0]["tonedown"]["id"] == api.sent[2]["id"]


@pytest.mark.parametrize("exposed", [{"api_keys": "k"}, {"api_host": "0.0.0.0", "api_allow_anonymous": True}])
def test_recording_where_authors_can_call_needs_a_servers_key(exposed):
    with pytest.raises(Fatal, match="TONEDOWN_API_SERVER_KEYS"):
        Guard(Settings(api_record=True, **exposed))


def test_author_cannot_release_their_own_post(site):
    api, _ = site.api(api_record=True, **KEYS), site.desk()
    ruling = {"verdict_id": post(api.port, "v1/check?key=server", POST)[1]["verdict_id"], "id": "p1"}
    until(lambda: "p1" in site.outcomes())
    assert post(api.port, "v1/check?key=author", POST | {"text": "tea"})[1]["decision"] == "allow"
    claim = ruling | {"decision": "allow", "moderator": "m1", "advisory": False}
    assert post(api.port, "v1/feedback?key=author", claim)[1] == {"stored": True, "advisory": True}
    post(api.port, "v1/feedback?key=moderator", ruling | {"decision": "flag", "moderator": "someone else"})
    outcomes = [(one["decision"], one["moderator"]) for one in site.messages("outcomes", 2)]
    assert outcomes == [("flag", None), ("flag", "m1")]


def test_author_cannot_give_strikes_to_another(serve, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[behaviour]\nstrikes = { flags = 1, days = 7 }")
    api, rules = serve(policy=policy, author_field="author", **KEYS), []
    for key in ("author", "server"):
        api.post(f"v1/check?key={key}&rewrite=false", POST | {"author": "u1"})
        rules.append(api.post("v1/check?key=server", {"id": key, "author": "u1", "text": "tea"})[1]["rule"])
    assert rules == [None, "strikes"]
