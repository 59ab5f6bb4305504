"""A lean script that reads the CSV files named to it, and fits implicit's ALS on all their domains."""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # implicit asks for this, because it has threads of its own.

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

frames, first_item = [pd.read_csv(path) for path in sys.argv[1:]], 0
for frame in frames:
    codes, items = pd.factorize(frame["item"])
    frame["item"] = first_item + codes
    first_item += len(items)
rows = pd.concat(frames)
values = rows["rating"].fillna(1) if "rating" in rows else np.ones(len(rows))
matrix = sparse.csr_matrix((values, (pd.factorize(rows["user"])[0], rows["item"])), dtype=np.float32)
AlternatingLeastSquares(64, iterations=15, random_state=0).fit(matrix, show_progress=False)
