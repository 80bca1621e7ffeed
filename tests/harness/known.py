"""Cases that the shipped models still get wrong. Once better ones ship, the mark fails and has to go."""

import pytest


def still_wrong(reason, *values):
    return pytest.param(*values, marks=pytest.mark.xfail(reason=reason, strict=True))
