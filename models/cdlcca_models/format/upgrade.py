"""Brings the tree of an earlier format up to date, in memory. The files stay as they were written."""

from typing import Any

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM
from cdlcca_models.kernels.screen import Screen

Tree = dict[str, Any]


def upgrade(version: int, tree: Tree) -> Tree:
    """Returns the `tree` of a model or of a refresh in that `version` of the format, in the present one."""
    if version < 2:
        tree = _from_first(tree)
    return _from_second(tree) if version < 3 else tree


def _from_second(tree: Tree) -> Tree:
    """The second format's indexes had no screen. It is made anew, so each process has a copy of its own."""
    if tree.get("@") == "index":
        return tree | {"screen": Screen.of(tree["decoder"])}
    return {key: _from_second(part) if isinstance(part, dict) else part for key, part in tree.items()}


def _from_first(model: Tree) -> Tree:
    """The first format knew its terms by position, and kept a row for every item that had no rating."""
    target, ranker, stars = model["target"], model["ranker"], model["stars"]
    count, links = ranker["count"], ranker["neighbours"]
    terms = {"popularity": None} | {f"map:{name}": name for name in model["domains"]}
    index = {
        **{name: ranker[name][:count] for name in ("order", "decoder")},
        "places": np.where(ranker["places"] < count, ranker["places"], NO_ITEM),
    }
    return {
        **model,
        "@": "model",
        "scales": dict.fromkeys(model["domains"]) | {target: stars and [stars["low"], stars["high"]]},
        "feedback": {name: {"@": "feedback"} for name in model["domains"]},
        "encoders": {name: _encoder(each) for name, each in model["encoders"].items()},
        "blend": {"@": "domain_weights", **model["blend"]},
        "terms": {
            name: {"@": "term", "kind": name.partition(":")[0], "state": {"domain": domain}}
            for name, domain in (terms | {f"neighbours:{target}": target}).items()
        },
        "ranker": {
            "@": "ranker",
            "dense": list(terms),
            "sparse": {
                f"neighbours:{target}": {"@": "rows", **links, "items": ranker["order"][links["items"]]}
            },
            "index": {"@": "index", **ranker, **index, "neighbours": None},
        },
        "predictor": stars and _predictor(stars),
    }


def _encoder(encoder: Tree) -> Tree:
    return {"@": "encoder", **encoder, "weighting": {"@": "weighting", **encoder["view"]}}


def _predictor(stars: Tree) -> Tree:
    def with_biases(kind: str, stored: Tree, **changed: Any) -> Tree:
        return {"@": kind, **stored, "biases": {"@": "biases", **stored["offsets"]}, **changed}

    maps = {
        name: with_biases("taste_map", each, encoder=_encoder(each["encoder"]))
        for name, each in stars["maps"].items()
    }
    return with_biases("predictor", stars, maps=maps, blend={"@": "domain_weights", **stars["blend"]})
