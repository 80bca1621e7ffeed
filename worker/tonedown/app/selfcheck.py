"""Run the engines' check for `models selfcheck`, and for `doctor` the first time that it meets a GPU."""

import importlib.util
import shutil
from itertools import islice

from tonedown.app.bench.posts import generated
from tonedown.app.show import Tables
from tonedown.config.settings import Settings
from tonedown.contract.digest import digest, source_digest
from tonedown.contract.errors import Fatal

_POSTS = 16_384


def run(device: str, timed: bool) -> tuple[Tables, list[str]]:
    """Return the tables, and the names of the models that are wrong."""
    from tonedown.serving.selfcheck.run import AGREEMENT, check

    tables = check(device, list(islice(generated(), _POSTS)), timed)
    return tables, [str(row["model"]) for row in tables[AGREEMENT] if not row["right"]]


def on_a_new_gpu(settings: Settings) -> str:
    """Check each kind of card once for each version of torch and of the engines. Raises `Fatal` if it fails."""
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")):
        return "none here, or no torch to use one"
    import torch

    from tonedown.serving import device, engines

    if (chosen := device.choose()) == "cpu":
        return "not in use"
    name = torch.cuda.get_device_name(chosen)
    passed = settings.cache_dir / "selfcheck" / digest(name, str(torch.__version__), source_digest(*engines.__path__))
    if not passed.exists():
        if wrong := run(chosen, timed=False)[1]:
            raise Fatal(f"on {name}, these differ from the CPU: {', '.join(wrong)}; set TONEDOWN_DEVICE=cpu")
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return f"every model on {name} agrees with the CPU"
