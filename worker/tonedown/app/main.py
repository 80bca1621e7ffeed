"""The `tonedown` command. Each command imports what it needs when it runs, so a worker never loads torch."""

import errno
import logging
import os
import sys
from collections.abc import Callable
from importlib import metadata
from pkgutil import resolve_name
from typing import Annotated

import typer

from tonedown.app import show
from tonedown.app.commands import dead, history, operate, policy, posts, run
from tonedown.contract import plugins
from tonedown.contract.errors import Fatal, TryAgain

_EXTRAS = {
    "local": ("torch", "safetensors", "tokenizers", "filelock", "ctranslate2", "transformers", "peft", "psutil"),
    "desk": ("sqlalchemy", "alembic", "psycopg", "standardwebhooks"),
    "registry": ("confluent_kafka", "fastavro", "grpc_tools"),
    "msk": ("aws_msk_iam_sasl_signer",),
    "report": ("matplotlib", "jinja2"),
    "train": ("sklearn", "sacrebleu", "pyarrow", "tomli_w", "tqdm", "gensim", "xgboost"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: list[Callable[..., None]] = [
    run.demo,
    run.up,
    run.worker,
    run.serve,
    run.desk,
    posts.send,
    history.tail,
    posts.check,
    history.explain,
    history.report,
    history.erase,
    operate.doctor,
    operate.status,
    run.bench,
]
_ADDED = plugins.installed("commands")
for command in _COMMANDS:
    app.command()(command)
for name, target in _ADDED.items():
    app.command(name)(resolve_name(target))
app.add_typer(operate.topics, name="topics")
app.add_typer(operate.models, name="models")
app.add_typer(dead.app, name="dead")
app.add_typer(policy.app, name="policy")
app.add_typer(history.feedback, name="feedback")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"tonedown {metadata.version('tonedown')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Verdicts and civil rewrites for posts in Kafka. Every setting is a TONEDOWN_* variable."""


def _fail(message: str) -> None:
    show.problem(message)
    sys.exit(1)


def main() -> None:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it logs every retry of what we report once
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="tonedown")
    except (Fatal, TryAgain) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        extra = next((extra for extra, names in _EXTRAS.items() if error.name in names), None)
        if not extra:
            raise
        extra = "train" if _ADDED.keys() & sys.argv[1:2] else extra
        _fail(f"this command needs {error.name}: pip install 'tonedown[{extra}]'")
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            _fail(f"{error.filename}: {error.strerror}")
        if os.strerror(errno.ENOSPC) not in str(error):  # libraries wrap it in errors of their own
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or its buffer would fail again at exit
        _fail("the disk is full")
