"""How many folds a training fits, and fits that run at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier, get_ident

import numpy as np
import pytest

from cdlcca_models.kernels import threads
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting import validation
from cdlcca_trainer.fitting.signals import Signal
from cdlcca_trainer.measuring.holdout import UserHoldout
from cdlcca_trainer.progress import silently
from cdlcca_trainer.side_by_side import side_by_side
from tests.support.matrices import domain, synthetic

USERS = 1500
SMALL = FitSettings(components=8, own_components=8)
BOOKS, MUSIC = synthetic("book", USERS, 96, 10), synthetic("music", USERS, 96, 20)
TARGET = domain("music", MUSIC)


def folds_fitted(*books, reported=True):
    sources = [domain(f"book{number}", each) for number, each in enumerate(books)]
    folds, inputs = UserHoldout(0).split(sources, TARGET), FitInputs(sources, TARGET, SMALL)
    return len(validation.cross_validate(inputs, folds, silently, None, reported=reported).fits)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.side_by_side.usable_cores", lambda: 2)


def test_one_fold_will_do_where_it_leaves_no_doubt():
    assert folds_fitted(BOOKS) == folds_fitted() == 1


def test_a_source_with_fewer_users_is_tested_on_more_folds():
    scarce = (BOOKS * (np.arange(USERS) < users)[:, None] for users in (750, 400))
    assert [folds_fitted(BOOKS, each, reported=False) for each in scarce] == [2, 5]


def test_a_source_in_doubt_is_tested_on_every_fold():
    assert folds_fitted(np.roll(BOOKS, 1, axis=0), reported=False) == 5


def test_a_signal_that_is_sure_but_too_weak_to_weigh_takes_every_fold(monkeypatch):
    monkeypatch.setattr(validation, "find_signal", lambda *_: Signal(300, 6.0))
    assert (folds_fitted(BOOKS), folds_fitted(BOOKS, reported=False)) == (5, 1)


def test_a_verdict_in_doubt_takes_every_fold_unless_a_replay_gives_the_verdicts(monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.measuring.report.verdict", lambda *_: "too few to tell")
    assert (folds_fitted(BOOKS), folds_fitted(BOOKS, reported=False)) == (5, 1)


def test_a_weaker_signal_is_weighed_on_more_users():
    folds = UserHoldout(0).split([domain("book", BOOKS)], TARGET)
    clear, weaker, weak = (
        sum(len(fold.cold) for fold in validation._enough_to_weigh(folds, [Signal(USERS, errors)], 500))
        for errors in (40, 15, 5)
    )
    assert 400 < clear < 600 < weaker < weak == USERS


def test_small_fits_run_at_once_and_come_in_order(two_cores):
    both, fractions = Barrier(2, timeout=20), []

    def square(number, progress):
        both.wait()
        progress("Fitting", 1)
        return number**2

    found = side_by_side(square, [1, 2, 3, 4], [TARGET], lambda _, fraction: fractions.append(fraction))
    assert (list(found), fractions) == ([1, 4, 9, 16], [0.25, 0.5, 0.75, 1])


def test_large_fits_run_one_after_another(two_cores, monkeypatch):
    monkeypatch.setattr("cdlcca_trainer.side_by_side._MOST_RATINGS", TARGET.size)
    assert set(side_by_side(lambda *_: get_ident(), [1, 2], [TARGET], silently)) == {get_ident()}


def test_a_failure_ends_the_fits_beside_it(two_cores):
    both, finished = Barrier(2, timeout=20), []

    def work(fails, progress):
        both.wait()
        if fails:
            raise MemoryError
        for _ in range(1000):
            progress("Fitting", 0)
            time.sleep(0.01)
        finished.append(True)

    with pytest.raises(MemoryError), closing(side_by_side(work, [True, False], [TARGET], silently)) as fits:
        list(fits)
    assert not finished


def test_a_thread_works_through_its_own_blocks_only_while_every_core_is_busy(monkeypatch):
    def blocks():
        return threads.over_rows(lambda rows: (rows, get_ident() == caller), 1000, 10**6)

    caller = get_ident()
    with ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr(threads, "_pool", lambda most: (pool, 2))
        with threads.busy():
            assert blocks() == [(slice(0, 500), False), (slice(500, 1000), False)]
            with threads.busy():
                assert blocks() == [(slice(0, 500), True), (slice(500, 1000), True)]
