"""OpenAI's and Google's own clients, with only the address and the key changed."""

import contextlib
import http.client
import os
import re
import subprocess
import sys

import pytest

from tonedown.app.local.child import HOST

pytestmark = pytest.mark.slow  # to import


@pytest.fixture
def moderate(serve):
    import openai

    url = serve(api_keys="k").url
    return lambda given, key="k": openai.OpenAI(
        base_url=f"{url}/v1", api_key=key, http_client=openai.DefaultHttpxClient(trust_env=False)
    ).moderations.create(model="omni-moderation-latest", input=given)


def test_openai_gets_all_thirteen_categories_and_is_told_which_are_not_detected(moderate):
    threat, harmless = moderate(["they are vermin, a menace", "tea"]).results
    said = threat.categories.model_dump(by_alias=True)
    assert len(said) == len(threat.category_scores.model_dump(by_alias=True)) == 13 and (
        threat.flagged,
        harmless.flagged,
    ) == (
        True,
        False,
    )
    assert {name for name in said if said[name]} == {"hate", "hate/threatening", "harassment/threatening", "violence"}
    assert "illicit" in threat.tonedown["not_detected"] and threat.category_applied_input_types.illicit == []
    (parts,) = moderate([{"type": "text", "text": "tea"}, {"type": "text", "text": "despair"}]).results
    assert parts.flagged and parts.categories.self_harm


@pytest.mark.parametrize("policy", ["", 'categories.sexual.action = "allow"'])
def test_sexual_minors_needs_both_signals_whatever_the_policy_does_with_one(serve, tmp_path, policy):
    (tmp_path / "policy.toml").write_text(f"# A policy.\n{policy}")
    api = serve(policy=tmp_path / "policy.toml")
    results = api.post("v1/moderations", {"input": ["lewd topical", "lewd", "topical"]})[1]["results"]
    assert [result["categories"]["sexual/minors"] for result in results] == [True, False, False]
    assert [result["category_scores"]["sexual/minors"] for result in results] == [0.9, 0, 0]
    assert [result["flagged"] for result in results] == [True, not policy, False]
    assert "sexual/minors" not in results[0]["tonedown"]["not_detected"]


def test_openai_raises_its_own_errors_and_an_image_is_never_passed(moderate):
    import openai

    with pytest.raises(openai.BadRequestError, match="an image is not"):
        moderate([{"type": "text", "text": "tea"}, {"type": "image_url", "image_url": {"url": "https://a.example"}}])
    with pytest.raises(openai.AuthenticationError) as caught:
        moderate("tea", "wrong")
    assert caught.value.code == "invalid_api_key"


def google_client(api, key):
    import httplib2
    from googleapiclient import discovery

    options = {"discoveryServiceUrl": f"{api.url}/$discovery/rest?version=v1alpha1", "static_discovery": False}
    return discovery.build("commentanalyzer", "v1alpha1", httplib2.Http(proxy_info=None), developerKey=key, **options)


def toxicity_of(text):
    return {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}


@pytest.fixture
def google(serve):
    api = serve(api_keys="k")
    api.client = google_client(api, "k")
    api.comments = api.client.comments()
    return api


def test_perspective_scores_sentences_in_utf16_units(google):
    body = {"comment": {"text": "Tea 😂. You idiot, a menace."}, "spanAnnotations": True, "clientToken": "t"}
    body["requested_attributes"] = {"TOXICITY": {}, "THREAT": {"score_threshold": 0.7}, "SPAM": {"scoreThreshold": 0.5}}
    answer = google.comments.analyze(body=body).execute()
    scores = answer["attributeScores"]
    spans = [(span["begin"], span["end"], span["score"]["value"] > 0.9) for span in scores["TOXICITY"]["spanScores"]]
    assert spans == [(0, 8, False), (8, 28, True)] and scores["THREAT"]["summaryScore"]["value"] > 0.9
    assert (list(scores), answer["clientToken"], answer["detectedLanguages"]) == (["TOXICITY", "THREAT"], "t", ["en"])


def test_perspective_reads_html(google):
    body = {"comment": {"text": "\t<p>id<b>i</b>ot</p>", "type": "HTML"}, "requestedAttributes": {"INSULT": {}}}
    assert google.comments.analyze(body=body).execute()["attributeScores"]["INSULT"]["summaryScore"]["value"] > 0.7


def test_perspective_raises_its_own_errors(google):
    from googleapiclient.errors import HttpError

    changes = {
        "COMMENT_EMPTY": {"comment": {"text": " "}},
        "COMMENT_TOO_LONG": {"comment": {"text": "é" * 10_241}},
        "NO_REQUESTED_ATTRIBUTES": {"requestedAttributes": {}},
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE": {"languages": ["sv"]},
    }
    for kind, change in changes.items():
        with pytest.raises(HttpError) as caught:
            google.comments.analyze(
                body={"comment": {"text": "a"}, "requestedAttributes": {"TOXICITY": {}}} | change
            ).execute()
        assert (caught.value.status_code, caught.value.error_details[0]["errorType"]) == (400, kind)


def test_wrong_key_raises_googles_usual_error(google):
    from googleapiclient.errors import HttpError

    with pytest.raises(HttpError) as caught:
        google_client(google, "wrong").comments().analyze(body=toxicity_of("tea")).execute()
    assert caught.value.status_code == 401


def test_batch_answers_each_request_under_its_id(google):
    answers, long_id = {}, "a long id, which the client folds over lines " * 2
    batch = google.client.new_batch_http_request(lambda name, answer, error: answers.update({name: answer or error}))
    for name, text in {"rude": "you idiot 😂", long_id: "tea", "empty": " "}.items():
        batch.add(google.comments.analyze(body=toxicity_of(text)), request_id=name)
    suggestion = {"comment": {"text": "a"}, "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}}}
    batch.add(google.comments.suggestscore(body=suggestion))
    batch.execute()
    scores = [answers[name]["attributeScores"]["TOXICITY"]["summaryScore"]["value"] for name in ("rude", long_id)]
    assert scores[0] > 0.7 > scores[1] and answers["empty"].error_details[0]["errorType"] == "COMMENT_EMPTY"
    assert google.sent == [{"text": "a", "decision": "allow", "advisory": True}]


def test_one_wrong_key_fails_a_batch_before_any_of_it_runs(google):
    from googleapiclient.errors import HttpError

    batch = google.client.new_batch_http_request()
    for client in (google.client, google_client(google, "wrong")):
        batch.add(client.comments().analyze(body=toxicity_of("tea")))
    with pytest.raises(HttpError) as caught:
        batch.execute()
    assert caught.value.status_code == 401 and not google.models.answered


def test_batch_in_the_java_clients_form_is_answered_in_order_and_a_bad_one_is_refused(serve):
    api, kind = serve(api_keys="k"), "multipart/mixed; boundary=__END__"

    def batch(*lines):
        body = '{comment: {text: "thé"}, requestedAttributes: {TOXICITY: {}}}'
        parts = (f"--__END__\r\ncontent-id: 1\r\n\r\n{line}\r\nAccept: */*\r\n\r\n{body}\r\n" for line in lines)
        return f"{''.join(parts)}--__END__--\r\n".encode()

    analyze = "POST https://mod.example/prefix/v1alpha1/comments:analyze HTTP/1.1"
    with contextlib.closing(http.client.HTTPConnection(HOST, api.port, timeout=30)) as connection:
        connection.request("POST", "/batch?key=k", batch("POST /v1/check HTTP/1.1", analyze), {"Content-Type": kind})
        assert re.findall(rb"\r\nHTTP/1.1 (\d+) ", connection.getresponse().read()) == [b"404", b"200"]
    bad = [batch(*[analyze] * 257), batch("POST"), batch("POST //["), batch(), b"{}"]
    assert [api.post("batch?key=k", body, content_type=kind)[0] for body in bad] == [413, 400, 400, 400, 400]
    assert api.post("batch", batch(analyze), content_type=kind)[0] == 401


def test_perspective_reads_unquoted_keys_and_versioned_attributes(serve):
    api = serve()
    body = b"""{comment: {text: "a: b, you idiot"}, languages: ['en'],
        requestedAttributes: {TOXICITY:{}, "INSULT@2":{},} }"""
    scores = api.post("v1alpha1/comments:analyze", body)[1]["attributeScores"]
    assert {name: score["spanScores"][0]["end"] for name, score in scores.items()} == {"TOXICITY": 15, "INSULT@2": 15}
    for bad in (b"{comment: walnut}", b"[" * 100_000, b'{comment: {text: "\\udc00"}}', b'"\xff"', b"[]", b""):
        status, answer, _ = api.post("v1alpha1/comments:analyze", bad)
        assert status == 400 and "walnut" not in str(answer)


def test_languages_that_perspective_served_are_scored_by_a_multilingual_member(serve):
    api, russian = serve(), toxicity_of("Сегодня очень хорошая погода, пойдём гулять.")
    assert api.post("v1alpha1/comments:analyze", russian)[0] == 400
    api.models.languages = {"member-1-one": ["en", "de"]}
    answer = api.post("v1alpha1/comments:analyze", russian)[1]
    assert (answer["detectedLanguages"], list(answer["attributeScores"])) == (["ru"], ["TOXICITY"])
    codes = ["cs", "hi-Latn", "id", "ja", "ko", "ru", "sv", "th"]
    statuses = [api.post("v1alpha1/comments:analyze", russian | {"languages": [code]})[0] for code in codes]
    assert statuses == [200] * 7 + [400]


def test_suggested_score_becomes_feedback(google):
    scores = {"TOXICITY": {"summaryScore": {"value": 1}}, "THREAT": {"summaryScore": {"value": 0.8}}}
    google.comments.suggestscore(body={"comment": {"text": "a"}, "attributeScores": scores}).execute()
    assert google.sent == [{"text": "a", "decision": "flag", "categories": ["threat"], "advisory": True}]


@pytest.mark.extended
def test_generated_requests_find_no_server_error(serve, tmp_path):
    options = ["--checks", "not_a_server_error,response_schema_conformance", "--seed", "1", "--max-examples", "40"]
    options += ["--phases", "coverage,fuzzing", "--generation-database", "none", "--suppress-health-check", "all"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{serve().url}/openapi.json", *options]
    done = subprocess.run(command, env=os.environ | {"NO_PROXY": "*"}, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0 and "Tested: 9" in done.stdout, done.stdout[-3000:]
