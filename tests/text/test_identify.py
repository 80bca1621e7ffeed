"""Telling text in another language."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonedown.english import ENGLISH
from tonedown.text.identify import is_foreign

# All but letters and what can join them. The detector raises for several kinds of these.
NOISE = st.text(st.characters(categories=["Cc", "Cf", "Cs", "Co", "Cn", "Sm", "Zl"]), min_size=1, max_size=6)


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
    assert is_foreign(text, ENGLISH.clean(text), ENGLISH) == foreign


@given(NOISE)
def test_control_characters_and_symbols_do_not_hide_a_language(noise):
    text = f"Das ist ein wirklich schöner Garten, {noise} vielen Dank für die Bilder."
    assert is_foreign(text, ENGLISH.clean(text), ENGLISH)
