"""What is picked now: a window of the latest ratings, and the live terms that follow from it."""

from cdlcca_models.trends.live import refresh
from cdlcca_models.trends.window import Window, update

__all__ = ["Window", "refresh", "update"]
