import pytest

from cdlcca_store import times
from cdlcca_store.ratings import loading


class Clock:
    """Stands in for the store's clock, and moves a little each time that it is read."""

    def __init__(self):
        self.time = 1_800_000_000_300_000

    def __call__(self):
        self.time += 10
        return self.time

    def wait(self, seconds):
        self.time += int(seconds * times.SECOND)

    def moment(self, ahead=0):
        """The present in whole seconds, on a clock that is so many seconds ahead."""
        return times.to_datetime((self.time // times.SECOND + ahead) * times.SECOND)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(times, "now", made := Clock())
    return made


@pytest.fixture
def small_steps(monkeypatch):
    """A step holds two or three users, so that small imports take several."""
    monkeypatch.setattr(loading, "RATINGS_PER_STEP", 120)
