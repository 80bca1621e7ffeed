"""From the names that a user gives to tables and a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tonedown.contract.errors import Fatal
from tonedown.contract.settings import Settings
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import download, loaders
from tonedown_lab.corpora.example import Example
from tonedown_lab.evaluation import report, rewrites, thresholds, verdicts
from tonedown_lab.evaluation.scoring import Scored, Tables

_CORPORA = [name for name in loaders.LOADERS | loaders.UNSEEN if name != "toxic_spans"]  # its labels are of words
_DISGUISED = ("dynahate", "measuring_hate_speech", "paradetox")
_STUDIES = {"disguises": _DISGUISED, "thresholds": thresholds.CORPORA, "rewrites": rewrites.CORPORA}


@dataclass(frozen=True)
class Options:
    data: Path | None
    split: str
    limit: int | None
    precision: float
    judge: str
    language_model: str
    report: Path


def evaluate(
    targets: Sequence[str], read: Callable[[Path], list[Example]], options: Options, settings: Settings
) -> Tables:
    names = list(dict.fromkeys(name for target in targets for name in (_CORPORA if target == "all" else [target])))
    paths = [name for name in names if name not in _CORPORA and name not in _STUDIES]
    if missing := [name for name in paths if name != "-" and not Path(name).exists()]:
        raise Fatal(f"{missing[0]} is no file, and none of all, {', '.join([*_CORPORA, *_STUDIES])}")
    if not options.report.parent.is_dir():
        raise Fatal(f"--report: there is no folder {options.report.parent}")
    files = {name: read(Path(name)) for name in paths}
    needed = [corpus for name in names if name not in paths for corpus in _STUDIES.get(name, [name])]
    data = options.data or download.fetch(needed, settings.cache_dir / "corpora")

    def load(name: str, split: str = options.split) -> list[Example]:
        examples = files.get(name) or [example for example in loaders.load(name, data) if example.split == split]
        return examples[:: -(-len(examples) // options.limit)] if options.limit and examples else examples

    loaded = {name: load(name) for name in names if name not in _STUDIES}
    detector = Offline(settings, rewrites=False).detector
    scored = [Scored(name, examples, detector) for name, examples in loaded.items()]
    tables = {title: rows for one in scored for title, rows in verdicts.tables(one, options.precision).items() if rows}
    tables |= verdicts.summary(scored)
    if "disguises" in names:
        tables |= verdicts.disguises([example for name in _DISGUISED for example in load(name)], detector)
    if "thresholds" in names:
        tables |= thresholds.choose({name: Scored(name, load(name, "dev"), detector) for name in thresholds.CORPORA})
    if "rewrites" in names:
        tables |= rewrites.evaluate(data, options.split, settings, options.judge, options.language_model, options.limit)
    report.write(options.report, {"model": detector.scorer.version, "policy": detector.rules.version}, tables, scored)
    return tables
