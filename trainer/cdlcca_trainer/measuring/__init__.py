"""Splits, metrics and verdicts, for training, tuning and evaluation alike."""
