"""Which candidate wins."""

import pytest
from harness.scripted import Scripted

from tonedown.contract.errors import TryAgain
from tonedown.contract.settings import Settings
from tonedown.pipeline.moderate import Pipeline

POST = "Read all thirty pages, idiot."


async def outcome(*generated):
    models = Scripted()
    models.generated = list(generated)
    return (await Pipeline(Settings(strategies="generate")).rewriter(models).rewrite([POST]))[0]


async def test_smallest_edit_among_the_good_ones_wins():
    found = await outcome("Do please go through all thirty pages.", "Read all thirty pages.", POST)
    assert (found["suggestion"], found["strategy"]) == ("Read all thirty pages.", "generate")


@pytest.mark.parametrize(
    "candidate",
    [
        "Read all fifty pages.",
        "Read all thirty pages, garbled.",
        "Read all thirty pages, or menace.",
        "Idiot, read thirty.",
    ],
)
async def test_candidate_that_fails_a_check_the_critic_or_a_member_gives_way(candidate):
    assert (await outcome(candidate))["suggestion"] is None
    assert (await outcome(candidate, "Kindly read all thirty pages."))["suggestion"] == "Kindly read all thirty pages."


async def test_trace_of_a_threat_ends_the_search_but_is_not_named():
    found = await outcome("Read all thirty pages, ominous.", "Do please go through all thirty pages.")
    assert (found["suggestion"], found["reason"], found["refused_for"]) == (None, "still_flagged", None)


@pytest.mark.parametrize("model", ["tagger", "similarity", "generator", "critic"])
def test_no_rewriter_without_a_model_that_it_needs(model):
    models = Scripted()
    del models.versions[model]
    with pytest.raises(TryAgain, match=f"serves no {model}"):
        Pipeline(Settings()).rewriter(models)
