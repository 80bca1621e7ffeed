"""Our own routes, and the guard before every route."""

import contextlib
import gzip
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.contract import fits
from harness.site import get, until

from tonedown.api.guard import Guard
from tonedown.app.local.child import HOST
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal

RUDE = {"id": "p1", "text": "The build broke again, you idiot."}


def test_post_gets_its_verdict_with_its_rewrite_unless_told(serve):
    api = serve()
    first, second = (api.post(f"v1/check{query}", RUDE)[1] for query in ("", "?rewrite=false"))
    fits(first, "verdict")
    fits(first["rewrite"], "rewrite")
    assert (first["post"], first["rewrite"]["suggestion"], "rewrite" in second) == (
        RUDE,
        "The build broke again.",
        False,
    )
    assert first["source"]["topic"] == "http" and first["source"]["offset"] < second["source"]["offset"] < 2**53


def test_request_says_how_many_alternatives_it_wants(serve):
    api = serve(rewrite_alternatives=1, rewrite_min_confidence=0)
    api.models.generated = {f"The build broke {when}.": -0.5 for when in ("again", "once more", "yet again")}
    found = [api.post(f"v1/check{query}", RUDE)[1] for query in ("", "?alternatives=0", "?alternatives=2")]
    assert [len(verdict["rewrite"]["alternatives"]) for verdict in found] == [1, 0, 2]
    assert api.post("v1/check?alternatives=3", RUDE)[0] == 400


def test_several_posts_are_answered_in_order_and_read_by_the_settings(serve, tmp_path):
    (tmp_path / "policy.toml").write_text("channels.pub.flag = []")
    api = serve(text_field="body", channel_field="header:Room", policy=tmp_path / "policy.toml")
    posts = {"posts": [{"id": 10**30, "body": "idiot"}, {"body": "tea"}]}
    found = [api.post("v1/check", posts, room=room)[1]["verdicts"] for room in ("pub", "hall")]
    assert [[verdict["decision"] for verdict in verdicts] for verdicts in found] == [["allow"] * 2, ["flag", "allow"]]
    assert (found[0][0]["id"], found[0][0]["channel"]) == (str(10**30), "pub")


def test_bad_input_is_refused_with_its_cause(serve):
    api = serve()
    cases = [
        (b"{", 400, "not valid JSON"),
        (b'{"text": "you idiot", "text": "hello"}', 400, "two values"),
        (b'{"posts": [{"text": "you idiot", "text": "hello"}]}', 400, "two values"),
        (b'{"posts": [{"text": "you idiot"}], "posts": []}', 400, "the field text is missing"),
        ({"posts": [{"text": "a"}, {"txet": "a"}]}, 400, "posts.1: the field text is missing"),
        ({"text": "a" * 40_001}, 413, "the limit is 40000"),
        ({"posts": [{"text": "a"}] * 257}, 413, "256 posts"),
        (iter([b" " * 600_000] * 2), 413, "1048576 bytes"),
    ]
    for body, status, cause in cases:
        found, answer, _ = api.post("v1/check", body)
        assert found == status and cause in answer["error"]["message"]
    assert not api.models.answered


def test_half_an_emoji_is_scored_on_every_route(serve):
    api, text = serve(), "you idiot \ud83d"
    assert api.post("v1/check", {"text": text})[1]["decision"] == "flag"
    assert api.post("v1/check", {"posts": [{"text": text}]})[1]["verdicts"][0]["decision"] == "flag"
    assert api.post("v1/moderations", {"input": text})[1]["results"][0]["flagged"]
    request = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
    scores = api.post("v1alpha1/comments:analyze", request)[1]["attributeScores"]
    assert scores["TOXICITY"]["summaryScore"]["value"] > 0.7


def test_gzip_body_is_read_within_the_same_limit(serve):
    api, packed = serve(), gzip.compress(json.dumps(RUDE).encode())
    assert api.post("v1/check", iter([packed[:9], packed[9:]]), content_encoding="gzip")[1]["post"] == RUDE
    bad = [gzip.compress(b" " * 2_000_000), packed[:-9], packed[:10] + b"\xff" * 9, b"{}"]
    codes = [api.post("v1/check", body, content_encoding="gzip")[1]["error"]["code"] for body in bad]
    assert codes == ["body_too_large", "invalid_gzip", "invalid_gzip", "invalid_gzip"]


def test_body_that_says_it_is_too_large_is_not_waited_for(serve):
    with socket.create_connection((HOST, serve().port), 20) as connection:
        connection.sendall(b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048577\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_dead_triton_is_a_503_and_never_a_guess(serve):
    api = serve()
    api.models.up = False
    assert (api.post("v1/check", RUDE)[0], get(api.port, "readyz")[0], get(api.port, "healthz")[0]) == (503, 503, 200)


def test_verdict_comes_back_when_its_rewrite_runs_out_of_time(serve):
    api = serve(api_rewrite_timeout=0.05)
    api.models.stalled = {"tagger"}
    verdict = api.post("v1/check", RUDE)[1]
    assert (verdict["decision"], verdict["rewrite"]["reason"]) == ("flag", "timeout")
    api.hurry()


def test_overload_is_shed_and_then_forgotten(serve):
    api = serve(api_max_wait=0.05)
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(api.post, "v1/check", {"text": f"slow {number}"}) for number in range(2)]
        status, _, headers = until(lambda: (found := api.post("v1/check", RUDE))[0] != 200 and found)
        assert (status, headers["Retry-After"]) == (429, "1")
        api.hurry()
        assert [request.result()[0] for request in busy] == [200, 200]
    assert api.post("v1/check", RUDE)[0] == 200


def test_only_post_routes_need_a_key(serve):
    api = serve(api_keys="first, second")
    ways = [("", {}), ("?key=", {}), ("?key=firs", {}), ("?key=second", {}), ("", {"authorization": "Bearer first"})]
    assert [api.post(f"v1/check{query}", RUDE, **headers)[0] for query, headers in ways] == [401, 401, 401, 200, 200]
    assert {get(api.port, route)[0] for route in ("", "openapi.json", "metrics", "$discovery/rest")} == {200}


def test_another_origin_may_call_only_if_it_is_listed(serve):
    api = serve(api_origins="https://forum.example")
    listed, other = (api.post("v1/check", RUDE, origin=f"https://{name}.example") for name in ("forum", "other"))
    assert (listed[0], listed[2]["Access-Control-Allow-Origin"]) == (200, "https://forum.example")
    assert (other[0], other[2]["Access-Control-Allow-Origin"]) == (403, None)


def get_with(api, route, headers):
    with contextlib.closing(http.client.HTTPConnection(HOST, api.port, timeout=30)) as connection:
        connection.request("GET", f"/{route}", headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read()


def test_foreign_host_is_refused_on_loopback_but_not_by_probes_and_metrics(serve):
    api, feedback = serve(), {"id": 1, "categories": []}
    for host in ("other.example:8470", "localhost.other.example", "127.0.0.1.other.example", "a_b.example", "[x"):
        status, answer, _ = api.post("v1/feedback", feedback, host=host, origin=f"http://{host}")
        assert status == 403 and "TONEDOWN_API_PUBLIC_URL" in answer["error"]["message"]
    assert api.post("v1/feedback", feedback, host="other.example")[0] == 403 and not api.sent
    routes = ("", "$discovery/rest", "healthz", "readyz", "metrics")
    assert [get_with(api, route, {"Host": "other.example"})[0] for route in routes] == [403, 403, 200, 200, 200]
    assert {api.post("v1/check", RUDE, host=host)[0] for host in ("LocalHost:1", "[::1]:8470", "[::1]")} == {200}


def test_any_host_will_do_with_a_key_or_for_a_program_beyond_loopback(serve):
    assert serve(api_keys="k").post("v1/check?key=k", RUDE, host="other.example")[0] == 200
    api = serve(api_host="0.0.0.0", api_allow_anonymous=True)  # the fixture listens on loopback all the same
    assert api.post("v1/check", RUDE, host="tonedown-api:8470")[0] == 200
    assert api.post("v1/check", RUDE, host="other.example", origin="http://other.example")[0] == 403


def test_public_address_is_an_allowed_host_and_the_root_for_googles_clients(serve):
    api = serve(api_public_url="https://Mod.example/tonedown")
    for host in ("mod.example", "mod.example:443", HOST):
        assert api.post("v1/check", RUDE, host=host, origin="https://mod.example")[0] == 200
    document = json.loads(get(api.port, "$discovery/rest")[1])
    assert document["rootUrl"] == document["baseUrl"] == "https://Mod.example/tonedown/"


def test_discovery_follows_a_tls_proxy_where_no_public_address_is_set(serve):
    forwarded = {"Host": "mod.example", "X-Forwarded-Proto": "https, http"}
    assert (
        json.loads(get_with(serve(api_keys="k"), "$discovery/rest", forwarded)[1])["rootUrl"] == "https://mod.example/"
    )


def test_it_listens_beyond_loopback_only_with_keys_or_when_told():
    with pytest.raises(Fatal, match="TONEDOWN_API_KEYS"):
        Guard(Settings(api_host="0.0.0.0", api_keys=" , "))
    for settings in ({"api_keys": "k"}, {"api_allow_anonymous": True}):
        Guard(Settings(api_host="0.0.0.0", **settings))


def test_feedback_is_checked_before_it_is_sent(serve):
    api = serve()
    assert "did you mean threat" in api.post("v1/feedback", {"id": 1, "categories": ["threats"]})[1]["error"]["message"]
    assert "ticket" in api.post("v1/feedback", {"id": 1, "decision": "flag", "ticket": 7})[1]["error"]["message"]
    assert api.post("v1/feedback", {"id": 1, "categories": []})[0] == 200 and api.sent == [
        {"id": "1", "categories": [], "advisory": True}
    ]
