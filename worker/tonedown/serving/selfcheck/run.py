"""Build the stand-ins as `models build` would, and run the check on them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tonedown.config.settings import Settings
from tonedown.contract.models import ENGLISH_CODE, GENERATOR, member_model
from tonedown.serving import members, repository
from tonedown.serving.engines.generator import Generator
from tonedown.serving.load import load_engine
from tonedown.serving.selfcheck import agreement, bases, speed

AGREEMENT = "errors against fp32"
_COMPARED = 48  # texts


def check(device: str, texts: Sequence[str], timed: bool) -> dict[str, list[dict[str, object]]]:
    """Return the table `AGREEMENT`, and with `timed` those of speed. It needs about 4 GB of temporary files."""
    with tempfile.TemporaryDirectory() as scratch:
        file = bases.write(Path(scratch), texts)
        built = repository.build(
            Settings(members=file, model_dir=Path(scratch, "built"), languages="", strategies="generate")
        )
        tables = {AGREEMENT: [agreement.compare(one, device, texts[:_COMPARED]) for one in sorted(built.glob("*/1"))]}
        if timed:
            numbered = enumerate(members.read(file).member, start=1)
            english = {
                member_model(n, member.name): member for n, member in numbered if ENGLISH_CODE in member.languages
            }
            engines = [load_engine(built / name / "1", device) for name in english]
            tables["posts a second through both members"] = speed.of_members(engines, [*english.values()], [*texts])
            generator = Generator(built / GENERATOR / "1", device)
            tables["posts a second through the generator"] = speed.of_generator(generator, [*texts])
    return tables
