"""The paper's experiment, on anyone's ratings. Start at `experiment.evaluate`."""
