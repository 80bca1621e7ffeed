"""What every engine shares: a built folder, a precision, batches by length, and isolating a text that fails."""

import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

from tonedown.config.settings import load_settings
from tonedown.contract.digest import digest, source_digest
from tonedown.contract.errors import Fatal
from tonedown.contract.models import CANARY
from tonedown.serving.engines import encoder, int8
from tonedown.serving.engines.cores import one_core_each, side_by_side
from tonedown.serving.engines.encoder import Encode, Encoder
from tonedown.serving.engines.graphs import upload

_Answer = TypeVar("_Answer")
_Batch = TypeVar("_Batch")
_TOKEN_BUDGET = {"cpu": 768, "cuda": 32_768}  # a CPU is fastest while a batch's activations fit its cache
_SAMPLE = Path(__file__).with_name("sample.txt")


def _precision(wanted: str, device: str) -> str:
    if device != "cpu":
        return "fp16"
    if wanted == "int8" and not int8.available():
        raise Fatal("TONEDOWN_PRECISION: int8 needs an x86 CPU with AVX2")
    if wanted != "auto":
        return wanted
    return "int8" if int8.available() else "fp32"


def _prefers_openvino() -> bool:
    wanted = load_settings().cpu_engine
    return int8.has_vnni() if wanted == "auto" else wanted == "openvino"


class Engine(ABC, Generic[_Answer]):
    """A built model on a device. A subclass gives `_run`, whose answers must fit JSON and match its `Model`."""

    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self.device = folder, device
        self.options: dict[str, Any] = json.loads((folder / "engine.json").read_bytes())
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self.precision = _precision(self.options["precision"], device)
        self.compiles = self.precision == "int8" and encoder.supports(self.config) and _prefers_openvino()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.options["max_tokens"])
        tokenizer.encode_special_tokens = True  # "</s>" in a post is text
        return tokenizer

    @property
    def version(self) -> int:
        bits = int8.weight_bits() if self.precision == "int8" else None
        sources = source_digest(Path(__file__).parent, Path(inspect.getfile(type(self))).parent)
        libraries = [metadata.version(name) for name in ("torch", "tokenizers", *["openvino"] * self.compiles)]
        return int(digest(sources, libraries, self.options["fingerprint"], self.precision, bits, size=7), 16)

    @abstractmethod
    def _run(self, texts: Sequence[str]) -> Sequence[_Answer]: ...

    def run(self, texts: Sequence[str]) -> list[_Answer | None]:
        """Return an answer for each text. A text that fails alone, while the model works, gets None."""
        if not (self.compiles and texts):
            return self._run_or_bisect(texts)
        _ = self.encoder_and_head  # loaded on this thread, which has all the cores
        # OpenVINO has a thread on every core. torch keeps to one, because its idle threads would spin beside those.
        return one_core_each(self._run_or_bisect, [texts])[0]

    @torch.inference_mode()
    def _run_or_bisect(self, texts: Sequence[str]) -> list[_Answer | None]:
        """Run the texts together. If that fails, run each half by itself, until the text at fault is alone."""
        try:
            return [*self._run(texts)] if texts else []
        except Exception:
            self._run([CANARY])
            if len(texts) == 1:
                return self._last_try(texts)
            return self._run_or_bisect(texts[: len(texts) // 2]) + self._run_or_bisect(texts[len(texts) // 2 :])

    def _last_try(self, texts: Sequence[str]) -> list[_Answer | None]:
        try:
            return [*self._run(texts)]
        except (MemoryError, torch.OutOfMemoryError):
            raise  # the machine's fault, not the text's
        except Exception:
            return [None]

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        prefixed = [self.options["prefix"] + text for text in texts]
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(prefixed)]

    def batches(self, tokens: Sequence[list[int]]) -> Iterator[list[int]]:
        """Yield the texts' indices, by length, in batches filled to the token budget. OpenVINO's are cut later."""
        budget = math.inf if self.compiles else _TOKEN_BUDGET[torch.device(self.device).type]
        batch: list[int] = []
        for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index])):
            if batch and (len(batch) + 1) * len(tokens[index]) > budget:
                yield batch
                batch = []
            batch.append(index)
        yield batch

    def run_batches(self, run: Callable[[_Batch], torch.Tensor], batches: Sequence[_Batch]) -> list[torch.Tensor]:
        """Run the batches in the way that suits the device, and return the results in order."""
        return side_by_side(run, batches) if self.device == "cpu" else [*map(run, batches)]

    def mean_states(self, tokens: Sequence[list[int]]) -> torch.Tensor:
        """Return a row for each text: the mean of its tokens' states after the encoder's last layer."""
        (encode, _), batches = self.encoder_and_head, list(self.batches(tokens))

        def means(batch: list[int]) -> torch.Tensor:
            texts = [tokens[index] for index in batch]
            states, lengths = encode(texts).float(), numpy.fromiter(map(len, texts), numpy.int64)
            rows, starts = torch.arange(len(states), device=self.device), lengths.cumsum() - lengths
            return functional.embedding_bag(rows, states, upload(starts, self.device), mode="mean")

        order = torch.tensor([index for batch in batches for index in batch]).argsort()
        return torch.cat(self.run_batches(means, batches))[order]

    @cached_property
    def encoder_and_head(self) -> tuple[Encode, dict[str, torch.Tensor]]:
        """Return the encoder, and the weights of the head on top of it in fp32. They are loaded at the first text."""
        weights = load_file(self.folder / "model.safetensors")
        head = {name: w for name, w in weights.items() if "classifier." in name or "pooler." in name}
        in_torch = Encoder(self.config, weights, self.device, self.precision)
        encode: Encode = in_torch
        if self.precision == "int8":
            sample = self.tokens(_SAMPLE.read_text(encoding="utf-8").splitlines())
            if self.compiles:
                encode = in_torch.compiled(sample)
            else:
                in_torch.quantise(sample)
        return encode, {name: weight.to(self.device, torch.float32) for name, weight in head.items()}
