"""Cleaning, and offsets back into the original."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonedown.english import ENGLISH

clean = ENGLISH.clean
PIECES = ["idiot", " ", "\n", "\u200b", "𝐢", "é", "e\u0301", "&amp;", "**", "#", "@", "😂", "1", ".", "http://a.b", "ß"]
TEXTS = st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join))


@pytest.mark.parametrize(
    "typed",
    [
        "YOU IDIOT",
        "ｙｏｕ ｉｄｉｏｔ",
        "you 𝐢𝐝𝐢𝐨𝐭",
        "you ⓘⓓⓘⓞⓣ",
        "you i\u200bdi\u200bot",
        "you i\u0336d\u0336i\u0336o\u0336t\u0336",
        "you іdіоt",
        "YOU 1D10T",
        "you idiiiiiot",
        "you i d i o t",
        "you i.d.i.o.t",
        "you id**io**t",
        "you &#105;diot",
        "#youidiot",
        "  you\r\n\tidiot ",
    ],
)
def test_disguise_is_read_as_its_plain_form(typed):
    assert clean(typed) == "you idiot"


@pytest.mark.parametrize("text", ["142,460", "room a55, 4th floor", "1080p at $5", "v1.2.3", "привет мир", "你好"])
def test_numbers_codes_and_other_scripts_stay(text):
    assert clean(text).lower() == text


def test_links_mentions_and_emoji_become_words():
    assert clean("@ann_k92 see https://example.com/a?b=1 🙄🙄") == "@user see url face with rolling eyes"


@given(TEXTS)
def test_offsets_follow_the_original_in_order(text):
    cleaned = clean.with_offsets(text)
    assert cleaned.text == clean(text) and len(cleaned.origins) == len(cleaned.text)
    assert all(0 <= start < end <= len(text) for start, end in cleaned.origins)
    assert cleaned.origins == sorted(cleaned.origins)


@given(TEXTS, TEXTS, st.sampled_from(["ｒａｂｂｉｔ", "rab\u200bbit", "r4bb1t", "RABBIT"]))
def test_a_cleaned_word_points_at_what_was_typed(before, after, typed):
    text = f"{before} and {typed} and {after}"
    cleaned = clean.with_offsets(text)
    start = cleaned.text.lower().index(" rabbit and") + 1
    assert text[slice(*cleaned.original(start, start + 6))] == typed


def test_an_at_sign_hides_a_handle_but_no_word():
    assert clean("you absolute @moron, cc @jk_1987") == "you absolute @user moron, cc @user"
