"""Cleaning, offsets, windows and language detection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonedown.text import windows
from tonedown.text.clean import clean, clean_with_offsets
from tonedown.text.identify import is_foreign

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
    assert clean("@ann see https://example.com/a?b=1 🙄🙄") == "@user see url face with rolling eyes"


@given(TEXTS)
def test_offsets_follow_the_original_in_order(text):
    cleaned = clean_with_offsets(text)
    assert cleaned.text == clean(text) and len(cleaned.origins) == len(cleaned.text)
    assert all(0 <= start < end <= len(text) for start, end in cleaned.origins)
    assert cleaned.origins == sorted(cleaned.origins)


@given(TEXTS, TEXTS, st.sampled_from(["ｒａｂｂｉｔ", "rab\u200bbit", "r4bb1t", "RABBIT"]))
def test_a_cleaned_word_points_at_what_was_typed(before, after, typed):
    text = f"{before} and {typed} and {after}"
    cleaned = clean_with_offsets(text)
    start = cleaned.text.lower().index(" rabbit and") + 1
    assert text[slice(*cleaned.original(start, start + 6))] == typed


@given(st.lists(st.sampled_from(["a", "word ", "End. ", "é", "你", "x" * 200]), min_size=1, max_size=400))
def test_windows_fit_and_cover_every_part(parts):
    text = "".join(f"{part}{number}," for number, part in enumerate(parts))
    found = windows.windows(text)
    assert all(0 < len(window.encode()) <= windows.SIZE for window in found)
    covered = 0
    for window in found:
        start = text.rindex(window, 0, covered + len(window) + 1)
        assert not text[covered:start].strip()
        covered = max(covered, start + len(window))
    assert covered == len(text)


def test_every_short_sentence_is_whole_in_some_window():
    sentences = [f"Sentence {n} is about {'beans and ' * (n % 9)}peas." for n in range(200)]
    found = windows.windows(" ".join(sentences))
    assert all(any(sentence in window for window in found) for sentence in sentences)


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Das ist ein wirklich schöner Garten, vielen Dank.", True),
        ("No me gusta nada este programa de televisión", True),
        ("Спасибо за фотографии", True),
        ("今天天气很好", True),
        ("lol ngl fr fr", False),
        ("bruh smh", False),
        ("gg ez", False),
        ("Hello, my name is Lakshmi.", False),
        ("😂😂 https://example.com/das/ist/ein", False),
    ],
)
def test_only_confidently_foreign_text_counts_as_foreign(text, foreign):
    assert is_foreign(text, clean(text)) == foreign


@given(TEXTS)
def test_language_detection_takes_any_text(text):
    assert is_foreign(text, clean(text)) in (True, False)
