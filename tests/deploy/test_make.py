"""What `make demo` asks uv to install. A stand-in for uv notes each request, and may refuse the CPU build."""

import shutil
import subprocess

import pytest
from harness.contract import ROOT


def requests(folder, gpu=False, reachable=True, options=()):
    (programs := folder / ".venv" / "bin").mkdir(parents=True)
    refusal = "" if reachable else 'case "$*" in *"backend cpu"*) exit 2;; esac'
    stand_ins = {"uv": f'echo "$*" >> asked\n{refusal}', "python": "", "tonedown": ""}
    for name, body in (stand_ins | ({"nvidia-smi": ""} if gpu else {})).items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    for name in ("make", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    (folder / ".venv" / "created").touch()
    subprocess.run(["make", "demo", *options], cwd=folder, env={"PATH": str(programs)}, check=True)
    return [line.partition("constraints.txt")[2].split() for line in (folder / "asked").read_text().splitlines()]


PLAIN = ["--editable", ".[local]"]
CPU = ["--torch-backend", "cpu", *PLAIN]


@pytest.mark.parametrize(
    ("machine", "wanted"),
    [
        ({}, [CPU]),
        ({"reachable": False}, [CPU, PLAIN]),
        ({"gpu": True}, [PLAIN]),
        ({"options": ["TORCH=cu130"]}, [["--torch-backend", "cu130", *PLAIN]]),
    ],
)
def test_the_demo_takes_the_smallest_pytorch_that_will_do(tmp_path, machine, wanted):
    assert requests(tmp_path, **machine) == wanted
