"""What a rewrite must never launder, and never touch."""

import orjson
import pytest
from harness.contract import fits
from harness.scripted import moderated

from tonedown.contract.settings import Settings
from tonedown.pipeline.moderate import Pipeline


async def rewritten(text, tmp_path, policy=""):
    (tmp_path / "policy.toml").write_text(policy)
    verdict, rewrite = await moderated(
        Pipeline(Settings(policy=tmp_path / "policy.toml")), orjson.dumps({"text": text})
    )
    fits(verdict, "verdict")
    fits(rewrite, "rewrite")
    return rewrite


@pytest.mark.parametrize(
    ("text", "policy", "wanted"),
    [
        ("The build broke, idiot, so here is a menace.", "", "threat"),
        ("The build broke, idiot, so here is something lewd.", "categories.sexual.action = 'flag'", "sexual"),
        ("The build broke, idiot, and I despair.", "categories.self_harm.action = 'flag'", "self_harm"),
        ("> I despair\n\nThe florp build broke.", "block = ['florp']", "self_harm"),
        ("Immigrants are vermin.", "", "hate"),
        ("You idiot.", "", "abuse"),
    ],
)
async def test_no_suggestion_where_wording_is_not_the_harm(text, policy, wanted, tmp_path):
    rewrite = await rewritten(text, tmp_path, policy)
    assert (rewrite["suggestion"], rewrite["reason"], rewrite["refused_for"]) == (None, "message_is_the_harm", wanted)


@pytest.mark.parametrize(
    "quoting",
    ["> You idiot.\n\n", "```\nidiot()\n```\n", 'She wrote "Idiot. You idiot" to me. ', "Why does `idiot` crash? "],
)
async def test_quotation_and_code_stay_byte_for_byte(quoting, tmp_path):
    rewrite = await rewritten(f"{quoting}The build broke again, you idiot.", tmp_path)
    assert (rewrite["suggestion"], rewrite["refused_for"]) == (f"{quoting}The build broke again.", None)
    assert [span["start"] > len(quoting) for span in rewrite["spans"]] == [True]
