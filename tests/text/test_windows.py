"""Windows cover a long text."""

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
