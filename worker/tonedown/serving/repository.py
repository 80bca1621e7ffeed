"""Write the Triton model repository, and leave alone what is already up to date."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tonedown.digest import digest, file_digest
from tonedown.errors import Fatal
from tonedown.models import GENERATOR, member_model, member_names
from tonedown.rewrite import strategies
from tonedown.serving import members
from tonedown.serving.members import Weights
from tonedown.settings import Settings
from tonedown.training.papers.served import sources

_FORMAT = 1
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout has them at its root.
_TEMPLATES = next(path for root in (_PACKAGE, *_PACKAGE.parents) if (path := root / "triton_models").is_dir())


class _Plan(NamedTuple):
    kind: str
    source: sources.Source
    fingerprint: str


def _contents(folder: Path) -> list[str]:
    suffixes = (".json", ".safetensors", ".bin", ".txt", ".model", ".spm")
    return [file_digest(path) for path in sorted(folder.iterdir()) if path.suffix in suffixes]


def fingerprint(weights: Weights) -> list[object]:
    """Contents and not paths, so that every machine gives the same models the same version."""
    if weights.adapter and not (weights.adapter / "adapter_model.safetensors").exists():
        raise Fatal(f"{weights.adapter} holds no adapter_model.safetensors")
    folder = Path(weights.model)
    model = _contents(folder) if folder.is_absolute() and folder.is_dir() else weights.model
    return [model, weights.adapter and _contents(weights.adapter), weights.model_dump(exclude={"model", "adapter"})]


def _plan(kind: str, weights: Weights, precision: str) -> _Plan:
    return _Plan(kind, sources.Source(weights), digest(_FORMAT, kind, *fingerprint(weights), precision))


def _papers_plan(model: str, file: members.MembersFile, settings: Settings) -> _Plan:
    kind, source = sources.KINDS[model], sources.source(model, file, settings)
    parts = [fingerprint(weights) for weights in (source.weights, source.back) if weights]
    return _Plan(kind, source, digest(_FORMAT, kind, parts, source.pivot, settings.precision))


def _plans(settings: Settings, members_only: bool) -> dict[str, _Plan]:
    file, needed = members.read(settings.members), [] if members_only else strategies.models_for(settings.strategies)
    plans = {
        member_model(position, member.name): _plan("member", member, settings.precision)
        for position, member in enumerate(file.member, start=1)
    }
    plans |= {kind: _plan(kind, own, settings.precision) for kind, own in file.rewrite.items() if kind in needed}
    return plans | {model: _papers_plan(model, file, settings) for model in needed if model in sources.KINDS}


def _built(repository: Path) -> dict[str, str]:
    found = repository.glob("*/1/engine.json")
    return {path.parents[1].name: json.loads(path.read_bytes())["fingerprint"] for path in found}


def _write(plan: _Plan, precision: str, target: Path) -> None:
    from tonedown.serving.convert import convert  # slow to import, and seldom needed
    from tonedown.training.papers.served.build import write

    from_papers = target.name in sources.KINDS
    print(f"Building {target.name} from {plan.source.weights.model}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix=".build-", dir=target.parent) as scratch:
        draft = shutil.copytree(_TEMPLATES / (GENERATOR if from_papers else plan.kind), Path(scratch, target.name))
        options = (
            write(plan.source, draft / "1") if from_papers else convert(plan.kind, plan.source.weights, draft / "1")
        )
        options |= {"kind": plan.kind, "fingerprint": plan.fingerprint, "precision": precision}
        (draft / "1" / "engine.json").write_text(json.dumps(options))
        for path in draft.rglob("*.safetensors"):
            path.chmod(0o644)  # Triton may run as another user
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)


def build(settings: Settings, members_only: bool = False) -> Path:
    """With `members_only`, the rewriter's models are left as they are."""
    plans = _plans(settings, members_only)
    wanted = {name: plan.fingerprint for name, plan in plans.items()}
    # Triton loads all that a repository holds, so the papers' models are only in one that asks for them.
    key = [*map(wanted.get, member_names(wanted)), *(wanted[name] for name in sources.KINDS if name in wanted)]
    repository = settings.model_dir or settings.cache_dir / "models" / digest(key)

    def surplus() -> list[str]:
        built = _built(repository)
        optional = [*member_names(built), *(name for name in built if name in sources.KINDS and not members_only)]
        return [name for name in optional if name not in plans]

    if wanted.items() <= _built(repository).items() and not surplus():
        return repository
    repository.mkdir(parents=True, exist_ok=True)
    with FileLock(repository / ".lock"):
        built = _built(repository)
        for leftover in [*repository.glob(".build-*"), *(repository / name for name in surplus())]:
            shutil.rmtree(leftover)
        for name, plan in plans.items():
            if built.get(name) != plan.fingerprint:
                _write(plan, settings.precision, repository / name)
    return repository
