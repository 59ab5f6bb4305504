"""Starts an experiment, once its control is known to load."""

from cdlcca_inference.loading import LoadedModel
from cdlcca_store import Store
from cdlcca_store.experiments import Experiment


def start_experiment(store: Store, target: str, control: str, share: float) -> Experiment:
    """Starts an experiment as `Experiments.start` does, but refuses a `control` that is damaged."""
    for record in store.registry.all():
        if (record.name, record.target) == (control, target):
            LoadedModel(store, record)
    return store.experiments.start(target, control, share)
