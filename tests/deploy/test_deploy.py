"""All of the deployment that can be proved with no container engine. `make deploy-test` runs these."""

import json
import os
import re
import shlex
import subprocess
import sys
import urllib.parse
from pathlib import Path

import pytest
import yaml
from harness.contract import ROOT
from harness.site import Site, get, post, until

from tonedown.app.local import servers as local
from tonedown.app.local.child import HOST, Child, free_port
from tonedown.app.local.programs import program
from tonedown.config.settings import Settings
from tonedown.serving import repository

pytestmark = pytest.mark.deploy
MONITORING = ROOT / "deploy/monitoring"
PACKAGES = {"helm": "kubernetes-helm", "docker-compose": "docker-compose"}


def run(name, *arguments):
    command = program(name, Settings().cache_dir, PACKAGES[name]) if name in PACKAGES else name
    return subprocess.run([command, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def compose(*options):
    return json.loads(run("docker-compose", *options, "config", "--format", "json"))["services"]


def chart(*options):
    run("helm", "lint", "--strict", "deploy/chart", *options)
    documents = filter(None, yaml.safe_load_all(run("helm", "template", "t", "deploy/chart", *options)))
    return {(document["kind"], document["metadata"]["name"]): document for document in documents}


def pod(rendered, name):
    return rendered["Deployment", f"t-{name}"]["spec"]["template"]["spec"]


def environment(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def from_compose():
    return {name: (part.get("command"), part.get("environment", {})) for name, part in compose().items()}


def from_chart():
    rendered = chart("--set", "redisUrl=redis://redis:6379/0,api.replicas=1,settings.TONEDOWN_API_ALLOW_ANONYMOUS=true")
    pods = [pod(rendered, name) for name in ("classify", "rewrite", "api", "triton")]
    containers = [container for part in pods for container in part.get("initContainers", []) + part["containers"]]
    return {c["name"]: (c["args"], {v["name"]: v.get("value", "1") for v in c.get("env", [])}) for c in containers}


def image_variables(image):
    found = re.findall(r"(?m)^ENV (\w+)=([^$\n]+)$", (ROOT / f"deploy/{image}.Dockerfile").read_text())
    return {name: value for name, value in found if name != "HOME"}


def test_compose_is_pinned_scalable_and_on_loopback():
    services = compose("-f", "docker-compose.yml", "-f", "deploy/compose.gpu.yml", "--profile", "*")
    exact = r":v?\d+\.\d+\.\d+|^postgres:\d+\.\d+"  # PostgreSQL's versions have two parts
    assert all(re.search(exact, part["image"]) for part in services.values() if "build" not in part)
    assert {port["host_ip"] for part in services.values() for port in part.get("ports", [])} == {HOST}
    assert not any("ports" in services[name] for name in ("classify", "rewrite", "triton"))
    assert services["triton"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert image_variables("triton").items() >= local.TRITON_ENVIRONMENT.items()


def test_chart_renders_gpus_secrets_a_policy_and_capped_scaling():
    options = "keda.enabled=true,partitions=6,existingSecret=ours,drainSeconds=40,triton.models=claim,triton.claim=c"
    options += ",triton.runtimeClassName=nvidia,triton.buildEnv.HTTPS_PROXY=http://proxy.example:3128"
    rendered = chart("-f", "deploy/chart/values-gpu.yaml", "--set", options, "--set-file=policy=examples/policy.toml")
    triton, classify = pod(rendered, "triton"), pod(rendered, "classify")
    assert triton["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert triton["volumes"][-1]["persistentVolumeClaim"] == {"claimName": "c"}
    assert classify["terminationGracePeriodSeconds"] == 60
    assert {"name": "TONEDOWN_BATCH_BYTES", "value": "262144"} in classify["containers"][0]["env"]
    assert {"name": "secrets", "secret": {"secretName": "ours"}} in classify["volumes"]
    assert rendered["ConfigMap", "t-policy"]["data"]["policy.toml"] == (ROOT / "examples/policy.toml").read_text()
    scaled = [rendered["ScaledObject", f"t-{role}"]["spec"] for role in ("classify", "rewrite")]
    assert [part["maxReplicaCount"] for part in scaled] == [6, 4]
    triggers = [part["triggers"][0]["metadata"] for part in scaled]
    assert triggers[0]["bootstrapServers"] == "kafka.default.svc:9092" and triton["runtimeClassName"] == "nvidia"
    assert rendered["Deployment", "t-triton"]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0
    assert {"name": "TONEDOWN_REQUIRE_GPU", "value": "true"} in triton["containers"][0]["env"]
    assert list(environment(triton["initContainers"][0])) == ["HTTPS_PROXY", "NVIDIA_VISIBLE_DEVICES", "HF_TOKEN"]
    defaults = Settings()
    wanted = [(defaults.topic, defaults.classify_group), (defaults.flagged_topic, defaults.rewrite_group)]
    assert [(trigger["topic"], trigger["consumerGroup"]) for trigger in triggers] == wanted
    assert ("Deployment", "t-api") not in rendered
    with_api = chart("--set", "api.replicas=2,api.maxReplicas=5,existingSecret=ours")
    assert with_api["HorizontalPodAutoscaler", "t-api"]["spec"]["maxReplicas"] == 5 and ("Service", "t-api") in with_api
    for unsafe in ("settings.TONEDOWN_KAFKA_PASSWORD=in-the-clear", "settings.TONEDOWN_API_KEYS=k", "api.replicas=1"):
        with pytest.raises(subprocess.CalledProcessError):
            chart("--set", unsafe)


def test_desk_of_compose_and_of_the_chart_runs_on_postgresql_behind_a_login(site, postgresql, monkeypatch, tmp_path):
    monkeypatch.setenv("TONEDOWN_MODERATOR_KEYS", "m1:one")
    rendered, service = chart("--set", "desk.replicas=2,existingSecret=ours"), compose("--profile", "desk")["desk"]
    assert {("Service", "t-desk"), ("PodDisruptionBudget", "t-desk")} <= rendered.keys()
    assert ("Deployment", "t-desk") not in chart()
    (container,) = pod(rendered, "desk")["containers"]
    assert container["args"] == service["command"] == ["tonedown", "desk"]
    assert environment(container)["TONEDOWN_DESK_HOST"] == service["environment"]["TONEDOWN_DESK_HOST"] == "0.0.0.0"
    assert service["environment"]["TONEDOWN_DESK_DB"].startswith("postgresql://")
    (tmp_path / "TONEDOWN_DESK_DB").write_text(postgresql.new_database())
    (tmp_path / "TONEDOWN_MODERATOR_KEYS").write_text(service["environment"]["TONEDOWN_MODERATOR_KEYS"] + "\n")
    desk = site.desk(desk_db="", secrets_dir=tmp_path)
    assert get(desk.port, "api/queue")[0] == 401 and not (tmp_path / "desk.sqlite").exists()


def test_chart_builds_nothing_into_an_image_whose_files_are_read_only():
    rendered = chart("--set", "triton.models=image,settings.TONEDOWN_LANGUAGES=en")
    assert "initContainers" not in pod(rendered, "triton")
    assert environment(pod(rendered, "classify")["containers"][0])["TONEDOWN_LANGUAGES"] == "en"
    assert re.search(r"(?m)^ARG .*TONEDOWN_LANGUAGES", (ROOT / "deploy/triton.Dockerfile").read_text())


@pytest.mark.parametrize(
    ("option", "visible"),
    [("gpus=0", "void"), ("gpus=1", None), (r"resources.limits.nvidia\.com/mig-1g\.5gb=1", None)],
)
def test_chart_hides_the_nodes_gpus_from_a_container_that_requests_none(option, visible):
    triton = pod(chart("--set", f"triton.{option}"), "triton")
    assert environment(triton["containers"][0]).get("NVIDIA_VISIBLE_DEVICES") == visible
    assert environment(triton["initContainers"][0])["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_compose_passes_a_policy_to_every_service_that_applies_it(monkeypatch, tmp_path):
    assert not compose()["api"]["environment"]["TONEDOWN_POLICY"]
    monkeypatch.setenv("TONEDOWN_POLICY_DIR", str(tmp_path))
    services = compose()
    for name in ("classify", "rewrite", "api"):
        (mount,) = services[name]["volumes"]
        assert mount["source"] == str(tmp_path) and mount["read_only"]
        assert services[name]["environment"]["TONEDOWN_POLICY"] == f"{mount['target']}/policy.toml"


@pytest.mark.parametrize("render", [from_compose, from_chart])
def test_rendered_commands_give_a_verdict_with_no_hub(servers, tmp_path, render):
    rendered, models = render(), str(repository.build(Settings()))
    grpc, http, web = free_port(), free_port(), {"classify": free_port(), "rewrite": free_port(), "api": free_port()}
    addresses = {
        "TONEDOWN_BROKERS": servers.settings["brokers"],
        "TONEDOWN_REDIS_URL": servers.settings["redis_url"],
        "TONEDOWN_TRITON_URL": f"{HOST}:{grpc}",
        "TONEDOWN_HTTP_HOST": HOST,
        "TONEDOWN_API_HOST": HOST,
        "TONEDOWN_MODEL_DIR": models,
    }

    def launch(name):
        (_, *arguments), part = rendered[name]
        part = image_variables("triton" if name in ("models", "triton") else "worker") | part
        part = {key: addresses.get(key, value) for key, value in part.items() if value is not None}
        return [Path(sys.executable).with_name("tonedown"), *arguments], part | {"HF_HOME": str(tmp_path / "hub")}

    for command, part in map(launch, ("topics", "models")):
        subprocess.run(command, env=os.environ | part | {"HF_HUB_OFFLINE": "1"}, check=True)
    (_, *arguments), part = launch("triton")
    server, needs = local.triton_program(tmp_path)
    server += [argument.replace("/models", models) for argument in arguments]
    for name, port in {"grpc": grpc, "http": http, "metrics": free_port()}.items():
        server += [f"--{name}-address={HOST}", f"--{name}-port={port}"]
    site = Site(tmp_path, servers.settings["brokers"], topic="posts")
    site.workers.append(Child("Triton", server, tmp_path, lambda: get(http, "v2/health/ready")[0] == 200, needs | part))
    try:
        for role, port in web.items():
            command, part = launch(role)
            part["TONEDOWN_HTTP_PORT"] = part["TONEDOWN_API_PORT"] = str(port)
            site.workers.append(Child(role, command, tmp_path, lambda port=port: get(port, "readyz")[0] == 200, part))
        for child in site.workers:
            child.wait_ready()
        assert post(web["api"], "v1/check?rewrite=false", {"text": "you idiot"})[1]["decision"] == "flag"
        site.produce({"id": render.__name__, "text": "This damn printer jammed again, you idiot."})
        for suffix in ("moderated", "rewrites"):
            until(lambda suffix=suffix: any(render.__name__.encode() in part.value() for part in site.poll(suffix)))
    finally:
        for child in reversed(site.workers):
            child.stop()
        site.close()


def test_what_the_worker_image_installs_has_no_torch_and_runs(site, tmp_path):
    for line in re.findall(r"(?m)^RUN (.*)", (ROOT / "deploy/worker.Dockerfile").read_text()):
        line = line.replace("/opt/tonedown", shlex.quote(str(tmp_path / "image")))
        subprocess.run(re.sub(r"^python", shlex.quote(sys.executable), line), shell=True, cwd=ROOT, check=True)
    installed = {path.name for path in tmp_path.glob("image/lib/python*/site-packages/*")}
    heavy = {"torch", "transformers", "tokenizers", "sentencepiece", "gensim", "xgboost", "sklearn"}
    assert "faust" in installed and not heavy & installed
    site.worker("all", command=[tmp_path / "image/bin/tonedown"])
    site.produce("the build broke, you idiot")
    assert site.messages("rewrites", 1)[0]["suggestion"] == "the build broke"
    site.desk(command=[tmp_path / "image/bin/tonedown"])
    assert site.messages("outcomes", 1)[0]["decision"] == "flag"


def test_prometheus_answers_every_panel_and_alerts_when_triton_stops(servers, site, tmp_path):
    run("promtool", "check", "config", MONITORING / "prometheus.yml")
    rules = yaml.safe_load((MONITORING / "alerts.yml").read_bytes())["groups"][0]["rules"]
    assert all(rule["annotations"]["action"] for rule in rules)
    ports = [site.worker("classify").port, site.worker("rewrite").port, servers.triton.metrics_port, site.api().port]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(MONITORING / "alerts.yml")],
        "scrape_configs": [{"job_name": "all", "static_configs": [{"targets": [f"{HOST}:{n}" for n in ports]}]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    port = free_port()
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command.append(f"--web.listen-address={HOST}:{port}")
    site.workers.append(Child("Prometheus", command, tmp_path, lambda: get(port, "-/ready")[0] == 200, cwd=tmp_path))
    site.workers[-1].wait_ready()

    def query(expression):
        asked = urllib.parse.urlencode({"query": expression.replace("$__rate_interval", "1m")})
        found = json.loads(get(port, f"api/v1/query?{asked}")[1])["data"]["result"]
        return [series["metric"] for series in found if series["value"][1] != "NaN"]

    def traffic():
        site.produce("tea", "the build broke, you idiot", b"junk")
        post(ports[-1], "v1/check", {"text": "tea"})

    for panel in json.loads((MONITORING / "dashboard.json").read_bytes())["panels"]:
        expression = panel["targets"][0]["expr"]
        until(lambda part=expression: traffic() or query(part), 30)
    until(lambda: not query("ALERTS{severity='critical'}"))
    servers.triton.stop(0)
    firing = until(lambda: query("ALERTS{alertstate='firing'}"))
    assert {alert["alertname"] for alert in firing} == {"TonedownTritonDown"}
