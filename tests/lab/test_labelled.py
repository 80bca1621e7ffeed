"""A user's file of labelled posts."""

import pytest

from tonedown.contract.errors import Fatal
from tonedown.contract.settings import Settings
from tonedown_lab.corpora import labelled
from tonedown_lab.corpora.example import ABUSIVE, HATE, NEUTRAL


def saved(tmp_path, content):
    (tmp_path / "posts.csv").write_text(content)
    return tmp_path / "posts.csv"


def test_labels_are_read_in_any_spelling_or_through_a_map(tmp_path):
    path = saved(tmp_path, "Text;Label\na; Neutral \nb;HATE_SPEECH\nc;1,0\nd;spam\n")
    with pytest.raises(Fatal, match='line 5: the label "spam"'):
        labelled.read(path, Settings())
    found = labelled.read(path, Settings(), mapped=["Spam=neutral"])
    assert [example.classes for example in found] == [NEUTRAL, HATE, ABUSIVE, NEUTRAL]
