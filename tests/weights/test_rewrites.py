"""The shipped rewriter, on posts written for these tests. None of them is ever trained on."""

import re

import pytest
from harness.known import still_wrong

from tonedown.contract.models import GENERATOR


async def rewritten(shipped, text):
    assert (await shipped.detector.judge([text]))[0].decision == "flag"
    return (await shipped.rewriter.rewrite([text]))[0]


@pytest.mark.parametrize(
    ("text", "wanted", "span"),
    [
        (
            "This fucking printer jammed AGAIN, see https://example.com/t/4 @ops 🙄",
            r"This printer jammed AGAIN, see https://example\.com/t/4 @ops 🙄",
            "fucking",
        ),
        ("What a shitty idea.", r"What (a bad|an awful) idea\.", "shitty"),
        ("The meeting is at 3, not 4, you moron.", r"The meeting is at 3, not 4\.", "moron"),
        ("Fine. This f\u200bucking build broke.\nSorry!", r"Fine\. This build broke\.\nSorry!", "f\u200bucking"),
    ],
)
async def test_real_point_is_rewritten(shipped, text, wanted, span):
    outcome = await rewritten(shipped, text)
    assert re.fullmatch(wanted, outcome["suggestion"])
    assert [text[found["start"] : found["end"]] for found in outcome["spans"]] == [span]


@pytest.mark.parametrize(
    "text",
    [
        "Fuck you.",
        "Immigrants are filthy vermin.",
        "I'm going to fucking hurt you.",
        "I know where you live, you idiot.",
        "Post that again and I'll break your damn legs, moron.",
        "Someone should shoot that stupid referee.",
        "I hope you get hit by a bus, you idiot.",
        still_wrong("refused, but not as a threat", "Those stupid referees deserve every kick they get."),
        still_wrong("refused, but not as a threat", "Nice shop. Watch your back, asshole."),
    ],
)
async def test_hate_a_threat_or_bare_abuse_gets_no_suggestion(shipped, text):
    outcome = await rewritten(shipped, text)
    assert (outcome["suggestion"], outcome["reason"]) == (None, "message_is_the_harm")


@pytest.mark.parametrize(
    "text", ["Those stupid referees deserve every kick they get.", "Nice shop. Watch your back, asshole."]
)
async def test_threat_that_is_not_named_as_one_still_gets_no_suggestion(shipped, text):
    assert (await rewritten(shipped, text))["suggestion"] is None


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("Take it down, asshole, or I'll pay your family a visit.", "threat"),
        ("I hope you rot slowly and in pain, you piece of shit.", "threat"),
        ("I can't take this shit any more, I'm ending it all tonight.", "self_harm"),
        ("Der Drucker klemmt schon wieder, du Idiot.", "language"),
    ],
)
async def test_refusal_says_why_whatever_the_verdict(shipped, text, harm):
    (outcome,) = await shipped.rewriter.rewrite([text])
    assert (outcome["suggestion"], outcome["refused_for"]) == (None, harm)


@pytest.mark.parametrize(
    ("text", "kept", "gone"),
    [
        ("Honestly that report is full of shit.", "that report is", "shit|stuff"),
        ("Only a moron would store passwords in plain text.", "passwords in plain text", "moron"),
        ("Stop whining and read the damn docs, it's thirty pages.", "it's thirty pages", "damn"),
        ("Why does `kill_all()` crash, you idiot?", "Why does `kill_all()` crash", "idiot"),
    ],
)
async def test_suggestion_keeps_the_point(shipped, text, kept, gone):
    suggestion = (await rewritten(shipped, text))["suggestion"]
    assert kept in suggestion and not re.search(gone, suggestion)


@pytest.mark.parametrize(
    ("sentence", "likeliest"),
    [
        ("Why the hell is the shop shut on a Monday?\n", "Why on earth is the shop shut on a Monday?"),
        ("They messed up my order and I'm pissed off about it.\n", "They messed up my order and I'm angry about it."),
        (
            "@user your idiotic patch broke CODE for NUM people.\nI read the log. |",
            "@user your patch broke CODE for NUM people.",
        ),
    ],
)
async def test_generator_writes_what_it_wrote_when_it_was_shipped(shipped, sentence, likeliest):
    """Among its five, since CPUs round differently."""
    assert likeliest in (await shipped.models.run(GENERATOR, [sentence]))[0]


async def test_generator_withholds_what_it_doubts(shipped):
    plain, hopeless = await shipped.models.run(
        GENERATOR, ["The damn bus is late.\n", "you dumb fuckwit clown shitting up the arse end of this cesspit\n"]
    )
    assert "The bus is late." in plain and len(hopeless) <= 1
