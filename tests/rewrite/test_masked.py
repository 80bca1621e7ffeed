"""What the generator and the critic read, and how an answer gets back into the author's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonedown.english import ENGLISH
from tonedown.rewrite import critic
from tonedown.rewrite.masked import Masked, names_in
from tonedown.rewrite.sentences import Sentence

PARTS = ["the", "Build", "it’s", "café", "`a b`", "@ops", "🙄", "www.example.com/a", "42", "#TeamBlue", ",", "<b>x</b>"]


def masked(text):
    sentence = Sentence(text, ENGLISH)
    return Masked(sentence, names_in(sentence))


def test_what_must_not_change_is_a_placeholder_and_a_disguise_is_read_plainly():
    text = 'Ask Kowalczyk why `f()` said "no way" 12 times, you id\u200biot @ops https://example.com 🙄'
    assert masked(text).text == "Ask NAME why CODE said QUOTE NUM times, you idiot @user URL EMOJI"


@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=8), st.sampled_from([" ", "  "]))
def test_what_the_generator_copies_comes_back_byte_for_byte(parts, space):
    text = space.join(parts)
    assert masked(text).restored(masked(text).text) == text


@pytest.mark.parametrize(
    ("text", "output", "wanted"),
    [
        ("Damn, it’s 12  days late @ops", "It's NUM days late @user", "It’s 12  days late @ops"),
        ("This <b>damn</b> build is <i>crap now</i>.", "This build is bad now.", "This build is <i>bad now</i>."),
        ("See `f()`, idiot", "See it", None),
        ("See that, idiot", "See that, @user", None),
    ],
)
def test_changes_are_carried_over_unless_they_touch_a_placeholder(text, output, wanted):
    assert masked(text).restored(output) == wanted


def test_critic_reads_the_candidate_and_then_what_it_replaced():
    old, new = "Well, I say that only a moron would do it, damn it.", "Well, I say that only a novice would do it."
    assert critic.question(Sentence(old, ENGLISH), Sentence(new, ENGLISH)) == (
        "Well, I say that only a « novice » would do it « » . · only a « moron » would do it « , damn it » ."
    )
