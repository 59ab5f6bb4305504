"""Sparse rows, the top-k scan and dense algebra. Nothing here knows what a rating means."""
