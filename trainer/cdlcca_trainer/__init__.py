"""From the store to a published model: load, fit, measure, publish."""

from cdlcca_trainer.request import Request
from cdlcca_trainer.training import Outcome, train

__all__ = ["Outcome", "Request", "train"]
