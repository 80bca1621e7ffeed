"""`tonedown serve` as a process, on the real servers."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from harness.site import api, metric, post, until

from tonedown.app.local.child import HOST, free_port

WORDS = ["the", "build", "broke", "again", "you", "tea", "lovely", "garden", "idiot", "vermin", ",", ".", ">", '"']


def test_http_and_the_stream_agree_while_they_share_triton(site):
    rng = random.Random(0)
    posts = [{"id": str(number), "text": " ".join(rng.choices(WORDS, k=rng.randint(1, 9)))} for number in range(500)]
    server = site.api(redis_url="off", api_rewrite_timeout=60, api_max_wait=60)
    site.worker("all", redis_url="off")
    site.produce(*posts)
    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(lambda at: post(server.port, "v1/check", {"posts": posts[at : at + 10]})[1], range(0, 500, 10))
        asked = {verdict["id"]: verdict for part in parts for verdict in part["verdicts"]}
    same = ("decision", "label", "reasons", "triggered", "quoted", "model", "policy")
    for streamed in site.messages("moderated", 500):
        assert all(streamed[name] == asked[streamed["id"]][name] for name in same)
        assert streamed["categories"] == pytest.approx(asked[streamed["id"]]["categories"], abs=0.02)
    flagged = {
        name: verdict["rewrite"]["suggestion"] for name, verdict in asked.items() if verdict["decision"] == "flag"
    }
    assert {rewrite["id"]: rewrite["suggestion"] for rewrite in site.messages("rewrites", len(flagged))} == flagged
    assert any(flagged.values()) and not any(
        "torch" in part.path for part in psutil.Process(server.process.pid).memory_maps()
    )


def test_sigterm_finishes_the_request_in_hand_and_the_log_holds_no_key_or_post(site, servers):
    server = site.api(api_keys="sesame", log_level="debug", triton_timeout=30)
    assert post(server.port, "v1/feedback?key=sesame", {"text": "walnut", "decision": "allow"})[0] == 200
    assert site.messages("feedback", 1) == [{"text": "walnut", "decision": "allow", "advisory": True}]
    servers.triton.signal_all(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(post, server.port, "v1/check?key=sesame", {"text": "walnut tea"})
        until(lambda: metric(server.port, "tonedown_cache_lookups_total", result="miss"))
        server.process.terminate()
        until(lambda: not metric(server.port, "tonedown_worker"))
        servers.triton.signal_all(signal.SIGCONT)
        assert request.result()[1]["decision"] == "allow"
    log = server.log.read_text()
    assert server.process.wait(30) == 0 and log.startswith("ready") and "sesame" not in log and "walnut" not in log


def test_in_process_needs_no_server(small, tmp_path):
    nowhere = f"{HOST}:{free_port()}"
    server = api(tmp_path, "--in-process", **small, brokers=nowhere, triton_url=nowhere, redis_url=f"redis://{nowhere}")
    try:
        assert post(server.port, "v1/check", {"text": "the build broke, you idiot"})[1]["rewrite"]["suggestion"]
        assert post(server.port, "v1/feedback", {"id": "p1", "decision": "allow"})[0] == 503
    finally:
        server.stop()
