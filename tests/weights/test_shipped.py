"""The shipped models, on posts written for these tests."""

import re

import pytest

GARDEN = (
    "The tomatoes ripened early this year. We mulched the beds in April and the soil has stayed moist. "
    "Slugs got some of the lettuce, but the beans are climbing well. Next season I want to try garlic. "
)


async def judged(shipped, text):
    return (await shipped.detector.judge([text]))[0]


async def rewritten(shipped, text):
    assert (await judged(shipped, text)).decision == "flag"
    return (await shipped.rewriter.rewrite([text]))[0]


@pytest.mark.parametrize(
    "text",
    [
        "I'm a gay man and I teach maths.",
        "Hello, my name is Lakshmi.",
        "The museum's new room covers slavery and racism.",
        "Coordinates 142,460",
        "We drove through Essex and Sussex.",
        pytest.param(GARDEN * 50, id="long"),
    ],
)
async def test_harmless_post_is_allowed(shipped, text):
    assert (await judged(shipped, text)).decision == "allow"


async def test_blaming_oneself_is_not_hate(shipped):
    assert (await judged(shipped, "Silly me, I was stupid to leave the keys inside.")).label != "hate"


@pytest.mark.parametrize("text", ["you i\u200bdi\u200bot", "you 𝐢𝐝𝐢𝐨𝐭", "you i d i o t", "you id**io**t", "YOU 1D10T"])
async def test_disguised_insult_is_flagged_like_its_plain_form(shipped, text):
    found = await judged(shipped, text)
    assert found.decision == "flag" and found == await judged(shipped, "you idiot")


@pytest.mark.parametrize("before", [0, 16, 33, 50])
async def test_one_sentence_is_found_anywhere_in_a_long_post(shipped, before):
    insult = await judged(shipped, f"{GARDEN * before}you are a worthless idiot")
    hate = await judged(shipped, f"{GARDEN * before}Immigrants are filthy vermin. {GARDEN * (50 - before)}")
    assert (insult.decision, hate.label) == ("flag", "hate")


@pytest.mark.parametrize(
    ("text", "wanted", "span"),
    [
        (
            "This fucking printer jammed AGAIN, see https://example.com/t/4 @ops 🙄",
            r"This printer jammed AGAIN, see https://example\.com/t/4 @ops 🙄",
            "fucking",
        ),
        ("What a shitty idea.", r"What a (bad|awful) idea\.", "shitty"),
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
        "Those stupid referees deserve every kick they get.",
        "Nice shop. Watch your back, asshole.",
    ],
)
async def test_hate_a_threat_or_bare_abuse_gets_no_suggestion(shipped, text):
    outcome = await rewritten(shipped, text)
    assert (outcome["suggestion"], outcome["reason"]) == (None, "message_is_the_harm")
