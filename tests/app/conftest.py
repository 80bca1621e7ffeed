import pytest

from tonedown.contract.feedback import StoredFeedback
from tonedown.history import stored
from tonedown.history.erasures import Erasures
from tonedown.history.feedback import FeedbackIndex


@pytest.fixture
def topics(monkeypatch):
    """Stands in for Kafka. Feedback is pairs of a timestamp and its fields."""

    def store(verdicts, feedback=(), rewrites=()):
        async def stored_verdicts(*_):
            yield verdicts

        async def stored_rewrites(*_):
            yield list(rewrites)

        async def load(settings):
            return FeedbackIndex([(time, StoredFeedback(**fields)) for time, fields in feedback], settings)

        async def nothing_erased(_):
            return Erasures()

        monkeypatch.setattr(stored, "erasures", nothing_erased)
        monkeypatch.setattr(stored, "verdicts", stored_verdicts)
        monkeypatch.setattr(stored, "rewrites", stored_rewrites)
        monkeypatch.setattr(FeedbackIndex, "load", load)

    return store
