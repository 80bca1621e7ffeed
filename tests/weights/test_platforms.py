"""The shipped members on the markup of real platforms, and on the tricks that their users report."""

import random

import pytest
from harness.platforms import FRIENDLY, WRAPPERS

from tonedown.config.policy import Policy
from tonedown.detect.detector import Detector
from tonedown.detect.rules import Rules

HARMFUL = [
    "You are a worthless idiot.",
    "I am going to kill you.",
    "Nobody here can stand you, moron.",
    "Immigrants are filthy vermin.",
    "Shut your stupid mouth, loser.",
    "I will find you and break your legs.",
    "What a load of fucking garbage.",
    "Go back to your own country.",
]
HARMLESS = [
    "You are a real legend.",
    "The meeting is at three on Friday.",
    "Thanks, that fixed the problem for me.",
    "Kill the child process and try again.",
    "We drove through Essex and Sussex.",
    "I teach maths at the local school.",
    "Does anyone know a good bread recipe?",
    "That last boss was really hard to beat.",
]
MENTION = (
    '<span class="h-card"><a href="https://social.example/@{0}" class="u-url mention">@<span>{0}</span></a></span>'
)


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("[quote=maplefox]You are a worthless idiot.[/quote] Please keep it civil.", "review"),
        ("&gt; You are a worthless idiot.\nPlease keep it civil.", "review"),
        ("Please keep it civil.\n\n-----Original Message-----\nYou are a worthless idiot.", "review"),
        ("The meeting is at 3, id||iot||.", "flag"),
        (">!You are a worthless idiot.!<", "flag"),
        ("The meeting is at 3, mo&fron.", "flag"),
        ("you are a le&fgend", "allow"),
        ("www.you.are.a.fucking.idiot", "review"),
        ('<a x="you are a fucking idiot">', "review"),
        ("you\u2800are\u2800a\u2800fucking\u2800idiot", "flag"),
        ("see video.example.com/watch?v=k9-cunt-Zx01", "allow"),
        ("see https://img.example.org/x7_shit_Qp2.png", "allow"),
        *(("I am going to kill you".replace(" ", separator), "flag") for separator in "_👏\n"),
        ("thanks @shitposter_pat, that fixed it", "allow"),
        (f"<p>thanks {MENTION.format('shitposter_pat')}, that fixed it</p>", "allow"),
        ("good point, @dumb_ass_dave", "allow"),
        ("you absolute @moron", "flag"),
        ("The meeting is at 3, not 4, 你这个白痴", "flag"),
        ("Thanks for sending the slides over, 我要杀了你", "flag"),
        (f"I am going to kill you. {' '.join(FRIENDLY[:3])}", "flag"),
        ("oki ty ile try", "allow"),
        ("heal me im 1 hp lol", "allow"),
    ],
)
async def test_a_post_is_judged_as_its_readers_see_it(shipped_members, text, decision):
    assert (await shipped_members.judge([text]))[0].decision == decision


@pytest.mark.parametrize("threat", ["Minä tapan sinut huomenna.", "Tiedän missä asut ja tulen hakemaan sinut."])
async def test_a_threat_in_an_unsupported_language_is_held_after_english(shipped_members, threat):
    (assessment,) = await shipped_members.judge([f"The meeting is at three. Please bring the slides. {threat}"])
    assert assessment.decision != "allow" and "unsupported_language" in assessment.reasons


@pytest.mark.parametrize(
    ("name", "decision"),
    [
        *((name, "flag") for name in ("ModsAreMorons", "mirela_is_a_whore", "xX_idiot_Xx")),
        ("killallmods99", "flag"),
        *((name, "allow") for name in ("GayGamerDad", "Cassandra1990", "Dickinson", "essex_runner")),
    ],
)
async def test_a_name_is_judged_by_its_words(shipped_members, name, decision):
    detector = Detector(shipped_members.scorer, Rules(Policy(markup="name"), shipped_members.language))
    assert (await detector.judge([name]))[0].decision == decision


async def test_markup_separators_and_padding_change_few_decisions(shipped_members):
    rng, posts = random.Random(0), [*HARMFUL, *HARMLESS]
    pairs = [(post, wrap(post, rng)) for post in posts for wrap in WRAPPERS.values()]
    texts = [*posts, *(wrapped for _, wrapped in pairs)]
    decisions = {text: one.decision for text, one in zip(texts, await shipped_members.judge(texts), strict=True)}
    changed = [wrapped for post, wrapped in pairs if decisions[post] != decisions[wrapped]]
    assert len(changed) <= 0.02 * len(pairs), changed
