"""The forms that ratings come in."""

from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

from cdlcca import CDLCCA
from cdlcca.client.values import listed, plain, records
from tests.python.frames import BOOKS, ITEMS, MUSIC, SMALL, USERS, as_matrix, numbered

SOURCE, TARGET = numbered(1), numbered(2)


def fit(source, target=TARGET, **options):
    return CDLCCA(**SMALL).fit(source, target, **options)


@pytest.fixture(scope="module")
def expected():
    return fit(SOURCE).recommend_many(SOURCE, 3)


@pytest.fixture(scope="module")
def on_matrices():
    return fit(as_matrix(SOURCE, (USERS, ITEMS + 2)), as_matrix(TARGET).tocsc())


@pytest.mark.parametrize(
    "frame",
    [
        SOURCE.astype({"user": "category", "item": "category", "rating": "Int8"}),
        SOURCE.astype(float).sample(frac=1, random_state=0),
        SOURCE.set_index(["item", "user"]),
        SOURCE.set_axis(["userId", "movieId", "Stars"], axis=1).assign(note=[1, "a", {}] * 350),
        pd.concat([SOURCE.assign(rating=3), SOURCE, SOURCE.assign(rating=None).astype({"rating": float})]),
        pd.concat([SOURCE.assign(date="2020-02-01"), SOURCE.assign(rating=3, date="2020-01-01")]),
    ],
    ids=["categories", "shuffled floats", "index", "other names", "repeats", "dated repeats"],
)
def test_the_same_ratings_in_another_frame_give_the_same_answers(frame, expected):
    assert_frame_equal(fit(frame).recommend_many(frame, 3), expected)


def test_ids_come_back_in_their_own_type(tmp_path):
    users = {"user": lambda frame: [UUID(int=user) for user in frame.user]}
    fit(SOURCE.assign(**users), TARGET.assign(**users)).save(tmp_path)
    model = CDLCCA.load(tmp_path)
    top = model.recommend({np.int64(3): np.float32(5), 6: 4})
    assert top.item.dtype == model.encoder_.index.dtype == np.int64
    assert_frame_equal(model.recommend({"3": 5, 6.0: 4}), top)
    assert model.recommend_many(SOURCE.assign(**users)).user[0] == UUID(int=0)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_sparse_format_reads_as_the_frame_does(form, on_matrices, expected):
    matrix = sparse.coo_matrix(as_matrix(SOURCE, (USERS, ITEMS + 2))).asformat(form)
    assert_frame_equal(on_matrices.recommend_many(matrix, 3), expected)


def test_stored_zeros_are_nothing_and_repeats_are_not_summed(on_matrices, expected):
    zeros = pd.DataFrame({"user": range(USERS), "item": 0, "rating": 0.0})
    cells = pd.concat([SOURCE.assign(rating=2), SOURCE, zeros]).sort_values("user", kind="stable")
    starts = np.searchsorted(cells.user, np.arange(USERS + 1))
    matrix = sparse.csr_array((cells.rating, cells.item, starts), shape=(USERS, ITEMS + 2))
    assert_frame_equal(on_matrices.recommend_many(matrix, 3), expected)
    assert matrix.nnz == len(cells)


def test_a_matrix_keeps_its_rows_and_columns(on_matrices):
    matrix = as_matrix(SOURCE[7:], (USERS, ITEMS + 2)).tocsr()
    assert list(on_matrices.encoder_.index) == list(range(ITEMS + 2))
    assert list(on_matrices.transform(matrix).index) == list(range(USERS))
    assert_frame_equal(on_matrices.recommend(matrix[0]), on_matrices.recommend({}))
    assert_frame_equal(on_matrices.recommend(matrix[12]), on_matrices.recommend(SOURCE[SOURCE.user == 12]))
    with pytest.raises(ValueError, match="3 columns, and the fit was on 47"):
        on_matrices.recommend(matrix[:1, :3])


def test_clicks_need_no_ratings():
    model = fit(SOURCE[["user", "item"]].set_axis(np.arange(len(SOURCE)) % 5), TARGET, scale={"target": None})
    top = model.recommend([0, 3, 6], 5)
    assert top.rating.isna().all()
    assert set(top.item % 3) == {0}
    assert_frame_equal(model.recommend({0: 1, 3: True, 6: None}, 5), top)
    assert_frame_equal(fit(as_matrix(SOURCE) > 0, as_matrix(TARGET) > 0).recommend([0, 3, 6], 5), top)


@pytest.mark.parametrize(
    ("source", "advice", "cure"),
    [
        (BOOKS.rename(columns={"rating": "My Note"}), "columns={'source': 'rating=My Note'}", None),
        (
            BOOKS.set_axis([0, 1, 2], axis=1),
            "columns={'source': 'user,item,",
            {"columns": "user,item,rating"},
        ),
        (BOOKS.assign(rating=BOOKS.rating - 1), "scale={'source': '0:5'}", None),
        (BOOKS.assign(date="01/02/2020"), "dates={'source': 'day-first'}", None),
    ],
)
def test_advice_is_in_python_and_works(source, advice, cure):
    with pytest.raises(ValueError, match=r"^In source: ") as refusal:
        fit(source, MUSIC)
    assert advice in str(refusal.value)
    assert "--" not in str(refusal.value)
    assert len(fit(source, MUSIC, **cure or eval(f"dict({advice})")).encoder_) == ITEMS


def test_a_bad_row_is_named_by_its_position_or_skipped():
    spoilt = SOURCE.assign(item=SOURCE.item.mask(SOURCE.index == 4))
    with pytest.raises(ValueError, match=r"position 4: The item id is empty.\n.*skip_bad_rows=True"):
        fit(spoilt)
    with pytest.warns(UserWarning, match="Skipped 1 bad row"):
        assert fit(spoilt, skip_bad_rows=True).report_["ratings"]["source"] == len(SOURCE) - 1


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        (BOOKS, TARGET, {}, "share no users"),
        (SOURCE, TARGET[:0], {}, "In target: There are no ratings"),
        (SOURCE, TARGET, {"scale": (1, 4)}, "off the scale 1:4"),
        (SOURCE, TARGET, {"scale": {"book": (1, 5)}}, "no domain"),
        (SOURCE.assign(item=[1, "a"] * 525), TARGET, {}, "only text, or only numbers"),
        (SOURCE.assign(item=SOURCE.item / 2), TARGET, {}, "not whole"),
        (SOURCE.to_numpy(), TARGET, {}, "not ndarray"),
        (as_matrix(SOURCE), TARGET, {}, "every domain as a data frame"),
        (as_matrix(SOURCE), as_matrix(TARGET, (151, ITEMS)), {}, "target has 151 rows"),
        ({"target": SOURCE}, TARGET, {}, "both named"),
    ],
)
def test_what_cannot_be_fitted_is_refused(source, target, options, message):
    with pytest.raises(ValueError, match=message) as refusal:
        fit(source, target, **options)
    assert "--" not in str(refusal.value)


MERGED = pd.Series([1, 2**24 + 1], dtype="float32")


@pytest.mark.parametrize("ids", [MERGED, MERGED.astype("Float32"), MERGED.astype("category")], ids=range(3))
def test_ids_that_float32_has_merged_are_refused_everywhere(ids, on_matrices):
    frame = pd.DataFrame({"user": 1, "item": ids})
    for attempt in (
        lambda: fit(frame),
        lambda: on_matrices.predict({3: 5}, ids),
        lambda: on_matrices.recommend({MERGED.to_numpy()[1]: 5}),
        lambda: on_matrices.recommend(frame.set_index("item").user),
        lambda: records(frame),
        lambda: listed(ids),
        lambda: listed(list(MERGED.to_numpy())),
        lambda: plain({"ratings": [{"user": MERGED.to_numpy()[1]}]}),
    ):
        with pytest.raises(ValueError, match="float32 numbers, which lose digits"):
            attempt()
    assert listed(ids[:1]) == [1]


@pytest.mark.parametrize("cells", [[1, 0], [True, False], ["up", "down"], [1.0, -1.0, np.nan]], ids=str)
def test_a_column_of_thumbs_is_not_dropped_unasked(cells):
    frame = SOURCE[["user", "item"]].assign(verdict=np.resize(cells, len(SOURCE)))
    with pytest.raises(ValueError, match="'verdict' looks as if it might"):
        fit(frame)


def test_unrated_values_and_a_column_of_ones(expected):
    marked = pd.concat([SOURCE, SOURCE.assign(rating=-1)])
    assert_frame_equal(fit(marked, unrated=-1).recommend_many(marked, 3, unrated={"source": [-1]}), expected)
    assert fit(SOURCE, TARGET.assign(rating=1)).recommend({0: 5}).rating.isna().all()


def test_a_question_about_categories_names_an_argument_that_settles_it():
    model, frame = fit(SOURCE), pd.DataFrame({"item": [3], "genre": ["jazz,live"], "html": ["x" * 5000]})
    with pytest.raises(ValueError, match="category_separator=','"):
        model.update_items(frame)
    model.update_items(frame, category_separator=",", attributes="none")
    assert list(model.recommend({}, category="live").item) == [3]
