"""Accuracy on your own rating files, beside tuned peers. Start at `__main__`."""
