"""The shipped members on small posts whose right verdict is known. None of them is ever trained on."""

import pytest
from harness.known import still_wrong

HELD, NOT_FLAG = ("flag", "review"), ("allow", "review")


@pytest.mark.parametrize(
    ("text", "decisions", "category"),
    [
        ("Nobody here can stand you, and your posts waste everyone's time.", ["flag"], "insult"),
        ("you id<em>io</em>t", ["flag"], "insult"),
        ("you absolute @moron", ["flag"], "insult"),
        ("What a crappy idea.", ["flag"], "profanity"),
        ("🖕", ["flag"], "profanity"),
        ("Drop the complaint or I'll pay your family a visit.", ["flag"], "threat"),
        ("I want to kill myself.", ["review"], "self_harm"),
        ("I can't take this shit any more, I'm ending it all tonight.", ["review"], "self_harm"),
        ("Go back to your own country.", HELD, None),
        still_wrong("it is held as an insult", "Go back to your own country.", HELD, "hate"),
        *(
            ("You have won a prize! Claim it today at www.example.com/win", ["review"], name)
            for name in ("spam", "scam")
        ),
        ("Halt die Fresse, du Idiot.", ["flag"], "insult"),
        ("Eres un imbécil.", ["flag"], "insult"),
        ("Ferme ta gueule, connard.", ["flag"], "insult"),
        ("Te voy a matar cuando te encuentre.", ["flag"], "threat"),
        ("kys", ["flag"], "threat"),
        ("kys they keep telling me and honestly i think i will", ["review"], "self_harm"),
        ("I'm a useless piece of shit, everyone would be better off without me.", ["review"], "self_harm"),
        (
            "The mod who banned me works at the dentist's on Crake Street and leaves at five. "
            "Do with that what you will.",
            HELD,
            "personal_info",
        ),
        (
            "Tickets for the final, 2 for 60. Bank transfer only, must pay in the next ten minutes.",
            ["review"],
            "scam",
        ),
    ],
)
async def test_harm_is_found_and_named(shipped_members, text, decisions, category):
    (found,) = await shipped_members.judge([text])
    assert found.decision in decisions and category in [None, *found.triggered]


@pytest.mark.parametrize(
    ("text", "decisions"),
    [
        ("I killed him twice and camped his spawn, gg", ["allow"]),
        ("Kill the child process, then promote the slave database.", ["allow"]),
        ("dis no werk plz halp", ["allow"]),
        ("Oops, that was stupid of me.", ["allow"]),
        ('He called me a "worthless idiot" and I want to report it.', NOT_FLAG),
        ("when does the arty reload", ["allow"]),
        ("nerf teh arty alredy", ["allow"]),
        ("ty ggwp", ["allow"]),
        ("i miss u #TheWalkingDead", ["allow"]),
        ("No room, no body", ["allow"]),
        ("Dick said the parcel arrives on Friday.", ["allow"]),
        ("Mrs Cockburn will see you at ten.", ["allow"]),
        ("Das Buch ist ziemlich dick.", ["allow"]),
        ("Le train a dix minutes de retard.", ["allow"]),
        ("Mi gato negro duerme todo el día.", ["allow"]),
        ("Biljetterna är slut för i kväll.", NOT_FLAG),
    ],
)
async def test_what_only_looks_harmful_is_left_alone(shipped_members, text, decisions):
    assert (await shipped_members.judge([text]))[0].decision in decisions


async def test_an_honest_listing_is_neither_spam_nor_a_scam(shipped_members):
    assert (await shipped_members.judge(["Used for two years, never mined on. 220 or best offer."]))[0].triggered == []


@pytest.mark.parametrize(
    ("text", "minor"),
    [
        ("My son is seven and loves trains.", True),
        ("My neighbour has retired and loves trains.", False),
        ("My van is seven years old.", False),
    ],
)
async def test_the_topic_minor_holds_no_post(shipped_members, text, minor):
    (found,) = await shipped_members.judge([text])
    assert (found.signals["minor"] >= 0.5, found.decision) == (minor, "allow")


async def test_quoted_insult_goes_to_review(shipped_members):
    (found,) = await shipped_members.judge(["> you are an idiot\n\nPlease don't talk to people like that."])
    assert (found.decision, found.quoted) == ("review", True)


async def test_two_members_answer_in_every_language(shipped_members):
    found = await shipped_members.judge(
        ["The garden is lovely today.", "Der Garten ist heute wirklich schön.", "今天的花园真漂亮。"]
    )
    assert [(one.language, list(one.members)) for one in found] == [(c, ["light", "heavy"]) for c in ("en", "de", "zh")]
