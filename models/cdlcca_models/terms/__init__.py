"""The terms that a score is the sum of."""
