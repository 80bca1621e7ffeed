"""The generator: a post in; out, the chance of each refusal and the likeliest few rewrites."""

from collections.abc import Sequence
from functools import cached_property

from safetensors.torch import load_file

from tonedown.contract.models import Generation, read_generator_request
from tonedown.serving.engines.decoder import Decoder
from tonedown.serving.engines.engine import Engine
from tonedown.serving.engines.prompt import Prompt
from tonedown.serving.engines.search import Search

_POSTS_AT_ONCE = {"cpu": 32, "cuda": 64}  # each holds about 20 MB of keys and values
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

    def _search(self, request: str) -> Search:
        post, wanted = read_generator_request(request)
        return Search(self.decoder.new_cache(), self._prompt, post, wanted, self.config["eos_token_id"])

    def _answer(self, search: Search) -> Generation:
        rewrites: dict[str, float] = {}
        for cost, tokens in sorted(search.rewrites):
            rewrites.setdefault(self.tokenizer.decode(tokens).strip(), round(-cost, 3))
        return {"refusals": {kind: round(chance, 6) for kind, chance in search.refusals.items()}, "rewrites": rewrites}

    def _run(self, texts: Sequence[str]) -> list[Generation]:
        """Return a generation for each request. A post joins the batch as soon as another leaves it."""
        waiting, most = list(enumerate(texts)), _POSTS_AT_ONCE[self.device.partition(":")[0]]
        running: dict[Search, int] = {}
        answers: dict[int, Generation] = {}
        while waiting or running:
            joining, waiting = waiting[: most - len(running)], waiting[most - len(running) :]
            running |= {self._search(text): index for index, text in joining}
            work = {search: search.segments() for search in running}
            for search in [search for search in work if not work[search]]:
                answers[running.pop(search)] = self._answer(search)
            if running:
                scores = self.decoder({search.cache: work[search] for search in running})
                sizes = [sum(segment.scored for segment in work[search]) for search in running]
                for search, own in zip(running, scores.split(sizes), strict=True):
                    search.advance(own)
        return [answers[index] for index in range(len(texts))]
