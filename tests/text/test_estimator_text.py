"""The estimator's items."""

import pandas as pd
import pytest

from cdlcca import CDLCCA
from cdlcca_store import InvalidError
from tests.text.shop import NEW, WORDS, titles

ITEMS = pd.DataFrame({"item": list(titles()), "title": list(titles().values())})


@pytest.fixture
def fit(domains):
    book, music = (each.ratings.together(lambda blocks: blocks[0]) for each in domains)
    frames = [pd.DataFrame({"user": each.owners, "item": each.items}) for each in (book, music)]
    return lambda **more: CDLCCA(components=8, own_components=8).fit(*frames, **more)


def favourites(estimator):
    return [NEW[estimator.predict([taste, taste + 3], NEW).score.argmax()] for taste in range(3)]


def test_items_are_placed_by_the_fit_and_saved(fit, tmp_path):
    fit(items=ITEMS).save(tmp_path)
    estimator = CDLCCA.load(tmp_path)
    assert favourites(estimator) == NEW
    assert set(estimator.similar(NEW[1]).item % 3) == {1}


def test_items_are_placed_and_moved_with_no_new_fit(fit):
    estimator = fit()
    assert not estimator.predict([0], NEW).known.any()
    assert favourites(estimator.update_items(ITEMS)) == NEW
    assert favourites(estimator.update_items(pd.DataFrame({"item": NEW, "title": WORDS[::-1]}))) == NEW[::-1]


def test_a_source_has_items_too(fit):
    only_new = ITEMS[ITEMS.item.isin(NEW)]
    assert favourites(fit(items=only_new).update_items(ITEMS, domain="source")) == NEW
    with pytest.raises(InvalidError, match="items="):
        fit(items={"film": ITEMS})
