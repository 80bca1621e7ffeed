"""Which candidate wins, with what confidence, and which others are offered."""

import orjson
import pytest
from harness.contract import fits
from harness.scripted import Scripted, moderated

from tonedown.config.settings import Settings
from tonedown.contract.errors import TryAgain
from tonedown.contract.models import GENERATOR, generator_request, read_generator_request
from tonedown.pipeline.moderate import Pipeline
from tonedown.rewrite import diff

POST = "Read all 30 pages, idiot."
FILLER = "The garden is lovely at this time of the year. "


async def rewritten(generated, text=POST, models=None, **settings):
    models = models or Scripted()
    models.generated = generated
    _, rewrite = await moderated(Pipeline(Settings(**settings)), orjson.dumps({"text": text}), models)
    fits(rewrite, "rewrite")
    return rewrite


async def test_likeliest_rewrite_wins():
    found = await rewritten({"Read all 30 pages, pal.": -4.0, "Read all 30 pages.": -0.1})
    assert (found["suggestion"], found["strategy"], found["alternatives"]) == ("Read all 30 pages.", "generate", [])
    assert 0.5 < found["confidence"] < 1


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ("Read all 50 pages.", "meaning_lost"),
        ("Read all 30 pages, or menace.", "still_flagged"),
        (POST, "meaning_lost"),
    ],
)
async def test_candidate_that_fails_a_check_or_the_policy_gives_way(candidate, reason):
    alone = await rewritten({candidate: -0.1})
    assert (alone["suggestion"], alone["reason"], alone["confidence"]) == (None, reason, None)
    assert (await rewritten({candidate: -0.1, "Read all 30 pages.": -0.5}))["suggestion"] == "Read all 30 pages."


async def test_suggestion_under_the_least_confidence_is_withheld():
    doubtful = {"Peruse the 30 pages.": -15.0}
    assert (await rewritten(doubtful))["reason"] == "meaning_lost"
    confidence = (await rewritten(doubtful, rewrite_min_confidence=0))["confidence"]
    assert (await rewritten(doubtful, rewrite_min_confidence=confidence))["suggestion"] == "Peruse the 30 pages."
    assert (await rewritten(doubtful, rewrite_min_confidence=confidence + 0.001))["suggestion"] is None


@pytest.mark.parametrize("count", [0, 1, 2])
async def test_alternatives_differ_in_more_than_punctuation(count):
    texts = ["Read all 30 pages.", "Read all 30 pages!", "Read all 30 pages, pal.", "Read all 30 pages, please."]
    generated = {text: -2.0 * rank for rank, text in enumerate(texts)}
    found = await rewritten(generated, rewrite_alternatives=count, rewrite_min_confidence=0)
    assert [one["suggestion"] for one in found["alternatives"]] == texts[2:][:count]
    for one in found["alternatives"]:
        assert diff.apply(POST, one["edits"]) == one["suggestion"] and one["confidence"] <= found["confidence"]


async def test_long_post_is_read_by_passages_around_what_offends():
    models, rude = Scripted(), ["The build broke, you idiot. ", "The tea is cold, you idiot. "]
    text = f"{FILLER * 6}{rude[0]}{FILLER * 6}{rude[1]}"
    found = await rewritten(None, text, models, rewrite_min_confidence=0)
    assert found["suggestion"] == text.replace(", you idiot", "")
    read = [post for post, wanted in map(read_generator_request, models.answered) if wanted]
    assert read == [f"{FILLER}{rude[0]}{FILLER}".strip(), f"{FILLER}{rude[1]}".strip()]


async def test_passage_of_bare_abuse_is_removed_from_a_post_that_has_more_to_say():
    point = "The garden is lovely at this time of the year, " * 4 + "and so is the tea."
    assert (await rewritten({}, f"You idiot! {point}", rewrite_min_confidence=0))["suggestion"] == point


async def test_later_strategy_writes_only_where_an_earlier_one_fails():
    models = Scripted()
    assert (await rewritten(None, models=models, strategies="edit,generate"))["strategy"] == "edit"
    assert not any(wanted for _, wanted in map(read_generator_request, models.answered))
    assert (await rewritten({POST: -0.1}, strategies="generate,edit"))["strategy"] == "edit"


@pytest.mark.parametrize("model", ["tagger", "similarity", GENERATOR])
def test_no_rewriter_without_a_model_that_it_needs(model):
    models = Scripted()
    del models.versions[model]
    with pytest.raises(TryAgain, match=f"serves no {model}"):
        Pipeline(Settings(strategies="edit")).rewriter(models)


@pytest.mark.parametrize(
    ("first", "log_probability", "settings", "wanted"),
    [
        ("Read all 30 pages.", -0.1, {}, [1]),
        ("Read all 30 pages.", -0.1, {"rewrite_alternatives": 1}, [4]),
        ("Read all 31 pages.", -0.1, {}, [1, 4]),  # it fails an exact check
        ("Read all 30 pages, you idiot.", -0.1, {}, [1, 4]),  # the policy flags it
        ("Read all 30 pages.", -0.1, {"rewrite_min_confidence": 1}, [1, 4]),  # it is nearly confident enough
        ("Read all 30 pages.", -30, {}, [1]),  # it is far from that
    ],
)
async def test_further_rewrites_are_written_only_where_they_may_be_used(first, log_probability, settings, wanted):
    await rewritten({first: log_probability}, models=(models := Scripted()), **settings)
    asked = [generator_request(POST, count) for count in range(5)]
    assert [asked.index(text) for text in models.answered if text in asked] == wanted
