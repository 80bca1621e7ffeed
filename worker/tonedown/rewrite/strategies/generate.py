"""Let the generator rewrite a passage."""

import math
from collections.abc import Sequence

from tonedown.contract.models import GENERATOR, Generation, Models, generator_request
from tonedown.rewrite.diff import with_spacing_of
from tonedown.rewrite.post import MAX_CANDIDATES, Passage
from tonedown.rewrite.strategy import Strategy


def _with_removal(generation: Generation) -> dict[str, float]:
    """Where the rest of the post carries the point, a passage of bare abuse can go, so removing it is a rewrite."""
    abuse = generation["refusals"]["abuse"]
    if abuse < 0.5:
        return generation["rewrites"]
    return {"": math.log(abuse)} | {
        text: score + math.log(1.001 - abuse) for text, score in generation["rewrites"].items()
    }


async def ask(passages: Sequence[Passage], models: Models, wanted: int) -> None:
    """Give each passage the generator's refusals, and up to `wanted` rewrites.

    The generator reads a passage on one line, since it takes a line break for the end of the post.
    """
    requests = [generator_request(" ".join(part.plain.split()), wanted) for part in passages]
    for passage, generation in zip(passages, await models.run(GENERATOR, requests), strict=True):
        passage.generation, passage.needs_rewrites = generation, not wanted
        if generation and wanted:
            written = generation["rewrites"] if passage.whole else _with_removal(generation)
            generation["rewrites"] = {with_spacing_of(passage.plain, text): score for text, score in written.items()}


async def propose(passages: Sequence[Passage], models: Models) -> list[list[str]]:
    await ask([passage for passage in passages if passage.needs_rewrites], models, MAX_CANDIDATES)
    return [list(passage.generation["rewrites"]) if passage.generation else [] for passage in passages]


STRATEGY = Strategy(propose, reads_passages=True)
