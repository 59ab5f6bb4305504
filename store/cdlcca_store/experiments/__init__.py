"""Experiments: a share of a target's users gets a control's lists, and the two arms' picks are compared."""

from cdlcca_store.experiments.experiment import POPULAR, Arm, Experiment
from cdlcca_store.experiments.experiments import Experiments, ReadOut

__all__ = ["POPULAR", "Arm", "Experiment", "Experiments", "ReadOut"]
