"""Choose between a GPU and the CPU, for serving and for training."""

import re
import shutil
import sys
import warnings
from functools import cache

import torch

from tonedown.config.settings import load_settings
from tonedown.contract.errors import Fatal


def _gpu_is_required() -> bool:
    settings = load_settings()
    return settings.require_gpu or settings.device == "cuda"


@cache
def _print_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def fall_back(reason: str) -> str:
    """Say why the GPU is not used, and return "cpu". Raises `Fatal` if a GPU is required."""
    if _gpu_is_required():
        raise Fatal(f"TONEDOWN_REQUIRE_GPU or TONEDOWN_DEVICE asks for a GPU, but {reason}")
    _print_once(f"Using the CPU, because {reason}")
    return "cpu"


def choose(index: int = 0) -> str:
    """Return the name of that GPU if torch can compute on it, or else "cpu". Raises `Fatal` if a GPU is required.

    It runs a product, because `torch.cuda.is_available()` is true of a card that this torch has no kernels for.
    """
    if load_settings().device == "cpu":
        return fall_back("TONEDOWN_DEVICE is cpu") if _gpu_is_required() else "cpu"
    gpu = f"cuda:{index}"
    with warnings.catch_warnings(action="ignore"):  # torch warns at length of what the error says too
        if not (shutil.which("nvidia-smi") or torch.cuda.is_available() or _gpu_is_required()):
            return "cpu"
        try:
            square = torch.ones(8, 8, dtype=torch.float16, device=gpu)
            (square @ square).sum().item()
        except Exception as error:  # a build without CUDA raises AssertionError
            first_sentence = re.split(r"\n|\. ", str(error))[0]
            return fall_back(f"torch {torch.__version__} cannot use {gpu}: {first_sentence}")
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN plans anew for every shape, and our shapes seldom repeat
    return gpu
