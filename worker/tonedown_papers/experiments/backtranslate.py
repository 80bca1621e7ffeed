"""Section 4.2.2: deletion, then a round trip through each pivot whose models can be loaded."""

import sys
from dataclasses import dataclass

from tonedown.app.show import Tables
from tonedown.contract.errors import Fatal
from tonedown.serving import members
from tonedown_papers.engines.sources import LANGUAGES
from tonedown_papers.experiments.bench import Bench, Run, samples
from tonedown_papers.experiments.study import Study


@dataclass(frozen=True)
class Size:
    sentences: int | None


SCALED, FULL = Size(300), Size(None)


def run(study: Study, size: Size) -> Tables:
    runs: dict[str, Run] = {}
    # A members file that names translators names them for one pivot.
    named = {"to_pivot", "from_pivot"} & members.read(study.settings.members).rewrite.keys()
    for pivot in [study.settings.pivot] if named else LANGUAGES:
        try:
            bench = Bench(study, size.sentences, strategies="backtranslate", pivot=pivot)
        except Fatal as error:
            print(f"{LANGUAGES[pivot]} is left out: {error}", file=sys.stderr)
            continue
        runs[f"through {LANGUAGES[pivot]}"] = bench.ungated("backtranslate")
    if not runs:
        raise Fatal("no pivot could be run")
    runs["deletion alone"] = bench.ungated("delete")
    return {"The pivots on ParaDetox's test split, with no gate": bench.graded(runs), "Samples": samples(runs)}
