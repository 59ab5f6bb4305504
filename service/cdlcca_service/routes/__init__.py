"""The HTTP routes, a file a feature. Their docstrings are what /docs shows."""
