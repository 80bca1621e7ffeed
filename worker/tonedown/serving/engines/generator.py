"""The generator: a post in; out, the chance of each refusal and the likeliest few rewrites."""

from collections.abc import Sequence
from functools import cached_property

import torch
from safetensors.torch import load_file

from tonedown.contract.models import Generation, read_generator_request
from tonedown.serving.engines.decoder import Decoder, KeyValueCache
from tonedown.serving.engines.engine import Engine
from tonedown.serving.engines.prompt import Prompt
from tonedown.serving.engines.search import Search, predictions

# How many posts run at once, each with about 20 MB of keys and values in fp32, and how many of them share a cache.
# Sharing wastes arithmetic on tokens that are masked, but on a GPU that costs less than a call for each post and layer.
_BATCHES = {"cpu": (32, 1), "cuda": (256, 32)}
# For quantising. It is run as a question and as its own answer, since copying has outliers of its own.
_SAMPLE = "Thanks @ops, but this DAMN printer jammed again at 9!! Only an idiot would buy one... lol 🙄"


class Generator(Engine[Generation]):
    @cached_property
    def _prompt(self) -> Prompt:
        self.tokenizer.no_truncation()  # the rewriter bounds a passage's length
        return Prompt(self.tokenizer)

    @cached_property
    def decoder(self) -> Decoder:
        """Load the decoder at the first text, which never comes if the members alone refuse every post."""
        decoder = Decoder(self.config, load_file(self.folder / "model.safetensors"), self.device, self.precision)
        if self.precision == "int8":
            decoder.quantise([*self._prompt.question(_SAMPLE), self._prompt.arrow, *self._prompt.answer(_SAMPLE)])
        return decoder

    def _search(self, request: str, cache: KeyValueCache) -> Search:
        post, wanted = read_generator_request(request)
        return Search(cache, self._prompt, post, wanted, self.config["eos_token_id"])

    def _answer(self, search: Search) -> Generation:
        rewrites: dict[str, float] = {}
        for cost, tokens in sorted(search.rewrites):
            rewrites.setdefault(self.tokenizer.decode(tokens).strip(), round(-cost, 3))
        return {"refusals": {kind: round(chance, 6) for kind, chance in search.refusals.items()}, "rewrites": rewrites}

    def _run(self, texts: Sequence[str]) -> list[Generation]:
        """Return a generation for each request. Posts that share a cache join the batch as soon as it has room."""
        most, sharing = _BATCHES[torch.device(self.device).type]
        running: dict[Search, int] = {}
        answers: dict[int, Generation] = {}
        while len(answers) < len(texts):
            while (joined := len(answers) + len(running)) < len(texts) and len(running) + sharing <= most:
                cache = self.decoder.new_cache()
                running |= {self._search(text, cache): n for n, text in enumerate(texts[joined:][:sharing], joined)}
            for search in [search for search in running if not search.queue()]:
                answers[running.pop(search)] = self._answer(search)
            if running:
                caches = list(dict.fromkeys(search.cache for search in running))
                predicted = predictions(self.decoder(caches), self._prompt)
                for search in running:
                    search.advance(predicted)
        return [answers[index] for index in range(len(texts))]
