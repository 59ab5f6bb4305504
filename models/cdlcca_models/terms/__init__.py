"""The terms that a score is the sum of. `term.py` says what one is."""

from cdlcca_models.terms.cca_map import CcaMap
from cdlcca_models.terms.neighbours import Neighbours
from cdlcca_models.terms.popularity import Popularity
from cdlcca_models.terms.recent import Copicks, NextPicks
from cdlcca_models.terms.repeats import Repeats
from cdlcca_models.terms.residual_links import ResidualLinks
from cdlcca_models.terms.term import Term
from cdlcca_models.terms.text import TextLikeness
from cdlcca_models.terms.trending import Trending
from cdlcca_models.terms.trending_map import TrendingMap

TERMS: list[type[Term]] = [
    Popularity,
    CcaMap,
    Neighbours,
    ResidualLinks,
    Trending,
    TrendingMap,
    Copicks,
    NextPicks,
    Repeats,
    TextLikeness,
]
"""Every kind of term, in the order in which they are fitted."""
