"""Telling text in another language."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonedown.english import ENGLISH
from tonedown.text.identify import identify

# All but letters and what can join them. The detector raises for several kinds of these.
NOISE = st.text(st.characters(categories=["Cc", "Cf", "Cs", "Co", "Cn", "Sm", "Zl"]), min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Das ist ein wirklich schöner Garten, vielen Dank.", "de"),
        ("No me gusta nada este programa de televisión", "es"),
        ("Спасибо за фотографии", "ru"),
        ("今天天气很好", "zh"),
        ("lol ngl fr fr", False),
        ("bruh smh", False),
        ("gg ez", False),
        ("Hello, my name is Lakshmi.", False),
        ("😂😂 https://example.com/das/ist/ein", False),
    ],
)
def test_only_confidently_foreign_text_counts_as_foreign(text, foreign):
    assert identify(text, ENGLISH.clean(text), ENGLISH) in (foreign or "en", foreign or None)


@given(NOISE)
def test_control_characters_and_symbols_do_not_hide_a_language(noise):
    text = f"Das ist ein wirklich schöner Garten, {noise} vielen Dank für die Bilder."
    assert identify(text, ENGLISH.clean(text), ENGLISH) == "de"
