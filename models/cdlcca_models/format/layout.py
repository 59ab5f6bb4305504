"""What a model's files hold, under which names.

The names here are the format, and the classes' fields are not. A field can be renamed freely. A name that
changes or goes needs a new `FORMAT` and a step in `upgrade.py`. A new one needs neither if it is optional.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cdlcca_models.cca.composite import Encoder
from cdlcca_models.data.bias import BiasModel
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.data.history import HistoryReader
from cdlcca_models.data.trend_plan import TrendPlan, TrendWeights
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.format.files import MANIFEST, DamagedModelError, read_tree, write_tree
from cdlcca_models.format.upgrade import upgrade
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.screen import Screen
from cdlcca_models.model import Model
from cdlcca_models.ranking.index import ItemIndex
from cdlcca_models.ranking.ranker import Ranker
from cdlcca_models.ratings.predictor import RatingPredictor, TasteMap
from cdlcca_models.terms import TERMS
from cdlcca_models.terms.term import Term
from cdlcca_models.terms.text import TextLikeness
from cdlcca_models.text.likeness import InvertedIndex
from cdlcca_models.text.regression import RowRegression
from cdlcca_models.text.text_model import TextModel
from cdlcca_models.text.vocabulary import TokenVocabulary

# For each class: its name in the files, and the stored names of its constructor's arguments, in their order.
_RECORDS: dict[type, tuple[str, str]] = {
    Model: (
        "model",
        "name target domains scales encoders blend terms ranker predictor feedback trends raters text",
    ),
    Encoder: ("encoder", "weighting weights centre rows"),
    Weighting: ("weighting", "base slope mean user_power padding item_weights dislike_limit dislike_weight"),
    Feedback: ("feedback", "dislike_limit event_weights"),
    DomainWeights: ("domain_weights", "gains crowding half_trust"),
    Ranker: ("ranker", "dense sparse index live_index rated_index unrated_index"),
    ItemIndex: ("index", "order places decoder edges ceilings screen basis"),
    Screen: ("screen", "levels row_scales column_scales"),
    Rows: ("rows", "indptr items values"),
    RatingPredictor: ("predictor", "low high biases maps blend loadings own_loadings own_ridges typical"),
    TasteMap: ("taste_map", "biases encoder interests"),
    TrendPlan: ("trend_plan", "reader least_raters fold_in weights"),
    TrendWeights: ("trend_weights", "half_life forecasts copicks maps next_picks idle"),
    HistoryReader: ("history_reader", "weightings stamps"),
    TextModel: (
        "text",
        "vocabulary regression indexes links link_scale level stand_ins size changes revisions",
    ),
    TokenVocabulary: ("vocabulary", "hashes columns weights"),
    RowRegression: ("row_regression", "coefficients intercept basis ceiling"),
    InvertedIndex: ("inverted_index", "items weights postings"),
    BiasModel: ("biases", "mean spread items user_ridge"),
}
_TYPE = "@"  # No domain can have this name.


def write_model(model: Model, folder: Path, notes: Mapping[str, Any]) -> None:
    """Writes a `model` into a `folder`, with `notes` such as its settings for people to read."""
    write_tree(_dump(model), folder, notes)


def read_model(folder: Path) -> Model:
    """Returns the model in a `folder`, in this format or an earlier one. Raises `DamagedModelError`."""
    with _damage_named():
        model: Model = _restore(upgrade(*read_tree(folder)))
        return replace(
            model, scales={name: each and (each[0], each[1]) for name, each in model.scales.items()}
        )


def write_live(model: Model, folder: Path, notes: Mapping[str, Any]) -> None:
    """Writes only what a refresh changes, the live terms and their decoders, as `write_model` does."""
    terms = {name: term for name, term in model.terms.items() if term.live}
    sparse = {name: decoder for name, decoder in model.ranker.sparse.items() if name in terms}
    live = {"terms": terms, "dense": model.ranker.dense, "sparse": sparse, "index": model.ranker.live_index}
    write_tree(_dump(live), folder, notes)


def read_live(model: Model, folder: Path) -> Model:
    """Returns the `model` with the live terms that `write_live` put in a `folder`.

    Raises `DamagedModelError`.
    """
    with _damage_named():
        live = _restore(upgrade(*read_tree(folder)))
        sparse = model.ranker.sparse | live["sparse"]
        ranker = replace(model.ranker, dense=live["dense"], sparse=sparse, live_index=live["index"])
        return replace(model, terms=model.terms | live["terms"], ranker=ranker)


def write_text(model: Model, folder: Path, notes: Mapping[str, Any]) -> None:
    """Writes only what items' text adds, as `write_model` does. The `model` must have some text."""
    ranker, name = model.ranker, TextLikeness.kind
    text = {"text": model.text, "term": model.terms[name], "links": ranker.sparse[name]}
    write_tree(_dump(text | {"rated": ranker.rated_index, "unrated": ranker.unrated_index}), folder, notes)


def read_text(model: Model, folder: Path) -> Model:
    """Returns the `model` with what `write_text` put in a `folder`. Live terms must be read after it."""
    with _damage_named():
        found, name = _restore(upgrade(*read_tree(folder))), TextLikeness.kind
        sparse = model.ranker.sparse | {name: found["links"]}
        ranker = replace(
            model.ranker, sparse=sparse, rated_index=found["rated"], unrated_index=found["unrated"]
        )
        return replace(model, terms=model.terms | {name: found["term"]}, ranker=ranker, text=found["text"])


def _dump(value: Any) -> Any:
    if isinstance(value, Term):
        return {_TYPE: "term", "kind": value.kind, "state": _dump(value.state())}
    if type(value) in _RECORDS:
        kind, names = _RECORDS[type(value)]
        arguments = (getattr(value, field) for field in value.__match_args__)
        return {_TYPE: kind, **dict(zip(names.split(), map(_dump, arguments), strict=True))}
    if isinstance(value, Mapping):
        return {key: _dump(part) for key, part in value.items()}
    return [_dump(part) for part in value] if isinstance(value, list | tuple) else value


def _restore(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_restore(part) for part in stored]
    if not isinstance(stored, dict):
        return stored
    parts = {key: _restore(part) for key, part in stored.items()}
    if _TYPE not in parts:
        return parts
    if parts[_TYPE] == "term":
        return {each.kind: each for each in TERMS}[parts["kind"]].from_state(parts["state"])
    record, names = {kind: (record, names) for record, (kind, names) in _RECORDS.items()}[parts[_TYPE]]
    given = zip(record.__match_args__, names.split(), strict=True)  # type: ignore[attr-defined]
    return record(**{field: parts[name] for field, name in given if name in parts})


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DamagedModelError(f"A file of the model cannot be read: {error.strerror}.") from error
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(f"The model's {MANIFEST} does not describe a model.") from error
