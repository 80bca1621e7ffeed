"""Windows cover a long text."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from tonedown.text import windows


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


@pytest.mark.parametrize("by_letters", [False, True])
@pytest.mark.parametrize("cluster", ["कि", "น้ำ", "你"])
def test_no_window_splits_a_cluster(cluster, by_letters):
    found = windows.windows("a" + cluster * 900, by_letters)
    assert len(found) > 3 and not any(regex.match(r"\p{M}|ำ", window) for window in found)


def test_a_window_holds_about_as_many_words_of_hindi_as_of_english_and_a_third_as_many_ideographs():
    english, hindi, chinese = (windows.windows(part * 200, True)[0] for part in ("good rain ", "अच्छी बारिश ", "好雨。"))
    assert len(hindi) == pytest.approx(len(english), rel=0.05) and len(chinese) == pytest.approx(
        len(english) / 3, rel=0.05
    )
