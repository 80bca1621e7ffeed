"""TLS and passwords against the real servers, and one clear line when they are wrong."""

import asyncio
import base64
import contextlib
import socket
from urllib.parse import quote

import pytest
from confluent_kafka.admin import AclBinding, ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from harness.servers import built
from harness.site import metric, until
from harness.web import PASSWORD, USER, Tokens
from redis.connection import parse_url

from tonedown.adapters.kafka import connect, topics
from tonedown.app.local import servers as local
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings, load_settings
from tonedown.contract.errors import Fatal


def login(certificates, mechanism="PLAIN", **changes):
    secure = {"brokers": certificates.sasl, "kafka_ca_file": certificates.ca, "kafka_sasl_mechanism": mechanism}
    return secure | {"kafka_username": USER, "kafka_password": PASSWORD} | changes


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512", "client certificate"])
def test_worker_logs_in_to_kafka(site, certificates, mechanism):
    if mechanism.startswith("SCRAM"):
        kind = ScramCredentialInfo(ScramMechanism[mechanism.replace("-", "_")], 4096)
        site.admin.alter_user_scram_credentials([UserScramCredentialUpsertion(USER, kind, PASSWORD.encode())])[
            USER
        ].result()
        site.worker(**login(certificates, mechanism))
    else:
        files = {
            "kafka_ca_file": certificates.ca,
            "kafka_cert_file": certificates.cert,
            "kafka_key_file": certificates.key,
        }
        site.worker(brokers=certificates.mutual, **files)
    site.produce("hello")
    assert site.messages("moderated", 1)[0]["decision"] == "allow"


@pytest.mark.extended
def test_worker_outlives_its_oauth_tokens_and_a_revoked_one_but_not_a_lasting_refusal(site, certificates):
    def rule(*users, permission="DENY"):
        bindings = [
            AclBinding(kind, site.topic, "PREFIXED", f"User:{user}", "*", "ALL", permission)
            for user in users
            for kind in ("TOPIC", "GROUP")
        ]
        for made in site.admin.create_acls(bindings).values():
            made.result()

    rule("*", permission="ALLOW")
    with contextlib.closing(Tokens(deny=rule)) as provider:
        settings = login(certificates, "OAUTHBEARER", kafka_oauth_url=provider.url, kafka_oauth_extensions="pool=a")
        assert "no token came (401)" in site.run("status", **settings | {"kafka_password": "wrong"}).stderr
        worker = site.worker(**settings)
        site.produce("hello")
        site.records("moderated", 1)
        first_users, provider.seconds = set(provider.users), 600
        until(lambda: first_users <= set(provider.expired))
        site.produce("tea")
        until(lambda: site.committed() == 2)
        assert "refused" not in worker.log.read_text() and worker.log.read_text().count("reading partitions") == 1

        rule(*provider.users)
        until(lambda: "logging in again" in worker.log.read_text())
        site.produce("more tea")
        until(lambda: site.committed() == 3)

        rule("*")
        assert worker.process.wait(90) == 1 and "Kafka refused" in worker.log.read_text().splitlines()[-1]


@pytest.mark.slow
async def test_msk_token_is_signed_for_the_region(monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    options = connect._security(Settings(kafka_sasl_mechanism="AWS_MSK_IAM", kafka_aws_region="eu-west-1"))
    address = base64.urlsafe_b64decode(await options["sasl_oauth_token_provider"].token() + "===").decode()
    assert options["security_protocol"] == "SASL_SSL" and "eu-west-1" in address and "X-Amz-Signature" in address


def test_silent_broker_among_the_first_addresses_is_passed_over(site, monkeypatch):
    monkeypatch.setattr("random.shuffle", lambda _: None)
    with socket.create_server((HOST, 0)) as silent:
        brokers = f"{HOST}:{silent.getsockname()[1]},{site.settings['brokers']}"
        assert asyncio.run(topics.require(Settings(brokers=brokers, kafka_request_timeout=3), [site.topic]))


@pytest.mark.extended
def test_tls_to_all_three_with_secrets_from_files(site, certificates, tiny, tmp_path):
    redis_port, triton_port = free_port(), free_port()
    tls = ["--port", "0", "--tls-port", str(redis_port), "--tls-auth-clients", "no", "--requirepass", PASSWORD]
    tls += ["--tls-cert-file", str(certificates.cert), "--tls-key-file", str(certificates.key)]
    grpc = ["--grpc-use-ssl=1", f"--grpc-server-cert={certificates.cert}", f"--grpc-server-key={certificates.key}"]
    children = [
        local.redis(redis_port, tmp_path, Settings().cache_dir, tls),
        local.Triton(triton_port, built(tiny), tmp_path, grpc),
    ]
    (secrets := tmp_path / "secrets").mkdir()
    for name in ("TONEDOWN_KAFKA_PASSWORD", "tonedown_redis_password"):
        (secrets / name).write_text(f"{PASSWORD}\n")
    settings = login(certificates, kafka_password="", secrets_dir=secrets, log_level="debug") | {
        "redis_url": f"rediss://{HOST}:{redis_port}/0",
        "redis_ca_file": certificates.ca,
        "triton_url": f"localhost:{triton_port}",
        "triton_ca_file": certificates.ca,
    }
    try:
        for child in children:
            child.wait_ready()
        assert site.run("doctor", **settings).returncode == 0
        worker = site.worker(**settings)
        for count in (1, 2):
            site.produce("confidential tea")
            site.records("moderated", count)
        until(lambda: metric(worker.port, "tonedown_cache_lookups_total", result="hit") == 1)
        assert PASSWORD not in worker.log.read_text() and "confidential" not in worker.log.read_text()

        wrong = site.run(
            "doctor", **settings | {"redis_password": "wrong-horse", "triton_ca_file": "", "triton_tls": 1}
        )
        assert [line.split()[0] for line in wrong.stdout.splitlines()] == [*["ok"] * 3, "FAILED", "FAILED", "ok", "ok"]
        assert "TONEDOWN_REDIS_PASSWORD" in wrong.stdout and "horse" not in wrong.stdout + wrong.stderr
    finally:
        for child in children:
            child.stop(0)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"brokers": f"{HOST}:{free_port()}"}, "check TONEDOWN_BROKERS"),
        ({"topic": "no-such-topic"}, "tonedown topics create"),
        ({"kafka_password": "wrong-horse"}, "refused the login"),
        ({"kafka_ca_file": "", "kafka_tls": "true"}, "not trusted"),
        ({"kafka_ca_file": ""}, "TONEDOWN_KAFKA_TLS"),
        ({"redis_url": "http://:wrong-horse@x"}, "TONEDOWN_REDIS_URL"),
        ({"batch_size": "many"}, "TONEDOWN_BATCH_SIZE"),
        ({"strategies": "magic"}, "TONEDOWN_STRATEGIES"),
    ],
)
def test_wrong_setting_gives_one_clear_line(site, certificates, change, advice):
    done = site.run("worker", **login(certificates, **change))
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert advice in line and "horse" not in line


@pytest.mark.parametrize(
    "login", ["horse/7", "7/horse", "horse?7", "7?horse", "7?a=horse", "horse#7", "[horse", "horse\uff03"]
)
def test_redis_password_that_breaks_its_url_is_refused_unquoted_and_taken_encoded(monkeypatch, login):
    monkeypatch.setenv("TONEDOWN_REDIS_URL", f"redis://ann:{login}@{HOST}:6379/0")
    with pytest.raises(Fatal, match=r"^TONEDOWN_REDIS_URL: .*percent-encode") as refusal:
        load_settings()
    assert "horse" not in str(refusal.value)
    monkeypatch.setenv("TONEDOWN_REDIS_URL", f"redis://ann:{quote(login, safe='')}@{HOST}/0?socket_timeout=1")
    assert parse_url(load_settings().redis_url.get_secret_value())["password"] == login


@pytest.mark.parametrize("end", [":99999", "?socket_timeout=soon", "?no_such_option=1"])
def test_redis_url_that_its_client_cannot_use_is_refused(end):
    with pytest.raises(ValueError, match="redis_url"):
        Settings(redis_url=f"redis://{HOST}{end}")
