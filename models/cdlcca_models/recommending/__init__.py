"""From a model's scores to a list. HTTP, the batch command, the estimator and all measuring come here."""

from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.options import ListOptions, Options
from cdlcca_models.recommending.recommender import Page, Recommender
from cdlcca_models.recommending.rules import OptionError

__all__ = ["Catalogue", "ListOptions", "OptionError", "Options", "Page", "Recommender"]
