"""Frames with a planted answer: user N has the taste N % 3, and item I belongs to the taste I % 3."""

import numpy as np
import pandas as pd
from scipy import sparse

USERS, ITEMS = 150, 45
SMALL = {"components": 6, "own_components": 6, "sweeps": 2}


def numbered(seed):
    random, rows = np.random.default_rng(seed), []
    for user in range(USERS):
        liked = random.choice(range(user % 3, ITEMS, 3), 6, replace=False)
        rows += [(user, int(item), float(random.integers(4, 6))) for item in liked]
        rows.append((user, int(random.choice(range((user + 1) % 3, ITEMS, 3))), 1.0))
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def named(frame, prefix):
    return frame.assign(user="u" + frame.user.astype(str), item=prefix + frame.item.astype(str))


def as_matrix(frame, shape=(USERS, ITEMS)):
    return sparse.coo_array((frame.rating, (frame.user, frame.item)), shape=shape)


def profile(frame, user):
    return frame[frame.user == user].set_index("item").rating.to_dict()


BOOKS, MUSIC = named(numbered(1), "b"), named(numbered(2), "m")
