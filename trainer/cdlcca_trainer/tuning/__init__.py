"""Chooses settings on held-out users. Start at `search.tune`."""
