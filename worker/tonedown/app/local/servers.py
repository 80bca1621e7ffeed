"""Start Apache Kafka, Redis and Triton on loopback."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from tonedown.app.local.child import HOST, Child, free_port, listening
from tonedown.app.local.programs import kafka_jars, program
from tonedown.contract.errors import Fatal

_CLUSTER_ID = "dG9uZWRvd24tbG9jYWwtMQ"
_JAVA_OPTIONS = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"]
# Several models share the cores, so a thread with nothing to do must sleep. It first spins for some tens of
# microseconds, which spans the gap between two of the generator's small operations. Freed memory is kept for reuse.
TRITON_ENVIRONMENT = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "2000",
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "134217728",
}


def kafka(port: int, folder: Path, cache: Path, extra: Mapping[str, str] | None = None) -> Child:
    """Start a KRaft node. `extra` overrides properties, but its `listeners` are added and `controller` is a port."""
    extra = dict(extra or {})
    controller = extra.pop("controller", None) or free_port()
    clients = ",".join(filter(None, [f"PLAINTEXT://{HOST}:{port}", extra.pop("listeners", "")]))
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{HOST}:{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"{clients},CONTROLLER://{HOST}:{controller}",
        "advertised.listeners": clients,
        "log.dirs": "".join(c if c.isascii() else f"\\u{ord(c):04x}" for c in str(folder / "kafka")),
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 6000,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        "log.index.size.max.bytes": 1 << 20,
        "log.roll.hours": 7,  # for topics that were made without `segment.ms`
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        **extra,
    }
    file = folder / "kafka.properties"
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    java = [str(program("java", cache)), *_JAVA_OPTIONS, "-XX:TieredStopAtLevel=1", "-cp", f"{kafka_jars(cache)}/*"]
    if not (folder / "kafka" / "meta.properties").exists():
        command = [*java, "kafka.tools.StorageTool", "format", "--cluster-id", _CLUSTER_ID, "--config", str(file)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            cause = [line for line in done.stderr.splitlines() if not line.startswith("\t")][-1]
            raise Fatal(f"cannot format {folder / 'kafka'} for Kafka: {cause}")
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return Child("Kafka", [*java, quiet, "kafka.Kafka", file], folder, lambda: listening(port))


def redis(port: int, folder: Path, cache: Path, extra: Sequence[str] = ()) -> Child:
    options = ["--bind", HOST, "--port", str(port), "--dir", str(folder), "--save", "", "--appendonly", "no"]
    options += ["--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru", *extra]
    return Child("Redis", [program("redis-server", cache), *options], folder, lambda: listening(port))


def triton_home() -> Path:
    """Return the folder in which NVIDIA's wheel keeps the server."""
    package = importlib.util.find_spec("pytriton")
    if not package or not package.origin:
        raise Fatal("the local stack needs Linux, Python 3.11 or 3.12, and `pip install 'tonedown[local]'`")
    return Path(package.origin).parent / "tritonserver"


def triton_program(folder: Path) -> tuple[list[str], dict[str, str]]:
    """Return the start of the command, and the variables, that make the wheel's server use this Python."""
    home, backends = triton_home(), folder / "backends"
    shutil.copytree(home / "backends", backends, dirs_exist_ok=True)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    shutil.copy(home / "python_backend_stubs" / python / "triton_python_backend_stub", backends / "python")
    libraries = [sysconfig.get_config_var("LIBDIR"), home.parents[1] / "nvidia_pytriton.libs"]
    environment = {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, filter(None, [*libraries, os.environ.get("LD_LIBRARY_PATH")]))),
        # The stub for Python 3.11 ignores the next two, and takes the environment of the first python3 on PATH.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONHOME": sys.base_prefix,
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[3]), *filter(None, sys.path[1:])]),
    }
    return [str(home / "bin" / "tritonserver"), f"--backend-directory={backends}"], environment


class Triton(Child):
    def __init__(self, port: int, repository: Path, folder: Path, extra: Sequence[str] = ()) -> None:
        command, environment = triton_program(folder)
        environment |= TRITON_ENVIRONMENT
        self.metrics_port = free_port()
        self._memory = f"tonedown_{os.getpid()}_{port}_"
        command += [
            f"--model-repository={repository.resolve()}",
            f"--backend-config=python,shm-region-prefix-name={self._memory}",
            "--backend-config=python,stub-timeout-seconds=300",
            f"--grpc-address={HOST}",
            f"--grpc-port={port}",
            f"--metrics-address={HOST}",
            f"--metrics-port={self.metrics_port}",
            "--allow-http=false",
            "--disable-auto-complete-config",
            "--model-load-thread-count=8",
            "--exit-timeout-secs=5",
            *extra,
        ]
        super().__init__("Triton", command, folder, lambda: listening(port), environment, cwd=folder)

    def stop(self, seconds: float = 15) -> None:
        super().stop(seconds)
        for region in Path("/dev/shm").glob(f"{self._memory}*"):
            region.unlink(missing_ok=True)
