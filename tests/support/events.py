"""Logs of events as arrays."""

import numpy as np

from cdlcca_models import Interactions

VIEW, CART, PURCHASE, DISLIKE, SCROLL, NEWER = range(1, 7)
WEIGHTS = np.array([np.nan, 1, 3, 5, -5, 0], np.float32)  # by code; NEWER has none


def log_of(*users):
    """Each user is a list of (item, event, time), which may also have a rating."""

    def columns(rows):
        rows = sorted(((*row, np.nan)[:4] for row in rows), key=lambda row: row[::2])
        types = {0: np.int32, 3: np.float32, 2: np.int64, 1: np.uint8}
        return [np.array([row[place] for row in rows], kind) for place, kind in types.items()]

    return Interactions.stack([columns(rows) for rows in users])
