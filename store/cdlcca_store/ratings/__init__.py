"""Ratings: the rule that merges them, the rows that hold them, and the ways in and out."""
