"""Experiments: a share of a target's users gets a control's lists, and the two arms' picks are compared."""

from cdlcca_store.experiments.experiment import ARMS, POPULAR, Arm, Experiment
from cdlcca_store.experiments.experiments import Experiments, ReadOut

__all__ = ["ARMS", "POPULAR", "Arm", "Experiment", "Experiments", "ReadOut"]
