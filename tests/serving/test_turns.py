"""Urgent requests go ahead of a backlog."""

from tonedown.serving.turns import LATER, Turns

BACKLOG = ["a" * 100] * 1_000


def test_backlog_runs_whole_until_something_urgent_has_come():
    turns = Turns(lambda texts: [len(text) for text in texts])
    assert turns.run(BACKLOG, [False] * 1_000) == [100] * 1_000
    turns = Turns(lambda texts: [len(text) for text in texts])
    assert turns.run(["aa", "b", "ccc"], [False, True, None]) == [LATER, 1, 3]
    answers = turns.run(BACKLOG, [False] * 1_000)
    assert answers[0] == 100 and answers[-1] is LATER
