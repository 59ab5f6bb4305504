"""Brings models up to date with the ratings since their training, with no new fit."""
