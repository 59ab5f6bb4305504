"""What a user would pick instead: implicit's ALS on both domains in one matrix, behind FastAPI."""

import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import data

FACTORS, ITERATIONS = 64, 15
CONFIDENCE, RIDGE = 8, 100  # the best of five pairs, by NDCG@10 on the demo's data at a tenth of the size


def ratings(folder: Path) -> dict[str, sparse.csr_matrix]:
    found = {domain: data.read(folder / f"{domain}.parquet") for domain in data.PAIR}
    users = 1 + max(each["user"].max() for each in found.values())
    return {
        domain: sparse.csr_matrix(
            (each["rating"], (each["user"], each["item"])), (users, each["item"].max() + 1)
        )
        for domain, each in found.items()
    }


def fit(folder: Path, tuned: bool = True) -> float:
    """The seconds of `fit` alone. A tuned fit's factors are saved, for the other parts."""
    matrices = ratings(folder)
    both, ridge = sparse.hstack(list(matrices.values()), "csr"), {}
    if tuned:
        both.data, ridge = 1 + CONFIDENCE * both.data / 4, {"regularization": RIDGE}
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(FACTORS, iterations=ITERATIONS, random_state=0, **ridge)
        began = time.perf_counter()
        model.fit(both, show_progress=False)
        seconds = time.perf_counter() - began
    if tuned:
        books, movies = np.split(model.item_factors, [matrices["book"].shape[1]])
        np.savez(folder / "implicit.npz", users=model.user_factors, book=books, movie=movies)
    return seconds


def load(folder: Path, target: str) -> tuple[AlternatingLeastSquares, sparse.csr_matrix]:
    """With the target's items alone, so that no time goes on the other domain's."""
    with threadpool_limits(1, "blas"):
        model, factors = AlternatingLeastSquares(FACTORS), np.load(folder / "implicit.npz")
    model.user_factors, model.item_factors = factors["users"], factors[target]
    return model, ratings(folder)[target]


def recommend_to_all(folder: Path, target: str, out: Path) -> float:
    """The seconds of `recommend` alone."""
    model, seen = load(folder, target)
    users = np.arange(seen.shape[0])
    with threadpool_limits(1, "blas"):
        began = time.perf_counter()
        items = model.recommend(users, seen, N=10)[0]
        seconds = time.perf_counter() - began
    pq.write_table(pa.table({"user": users.repeat(10), "item": items.ravel()}), out)
    return seconds


def serve(folder: Path, port: int) -> None:
    import uvicorn

    (model, seen), app = load(folder, "movie"), FastAPI()

    @app.get("/recommend")
    async def recommend(user: int, target: str, k: int = 10):
        items, scores = model.recommend(user, seen[user], N=k)
        return [
            {"item": item, "score": score}
            for item, score in zip(items.tolist(), scores.tolist(), strict=True)
        ]

    @app.get("/empty")
    async def empty():
        return {}

    threadpool_limits(1, "blas")
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
