"""Synthetic ratings of the sizes in the paper, as Parquet files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import catalogues
from benchmarks.latent import LatentPopulation
from cdlcca_trainer.demo.synthetic import Population


class Size(NamedTuple):
    users: int
    items: int
    ratings: int


# The paper's Table 3 and Table 1.
PAIR = {"book": Size(186_877, 155_765, 9_000_000), "movie": Size(186_877, 85_892, 22_700_000)}
FOUR = {
    "book": Size(362_448, 167_384, 13_438_520),
    "game": Size(72_307, 12_768, 1_324_945),
    "movie": Size(426_897, 90_793, 28_281_946),
    "perfume": Size(19_717, 3_640, 253_948),
}
HALF = {name: Size(users // 2, items, ratings // 2) for name, (users, items, ratings) in PAIR.items()}
SHOP = Size(186_877, 20_000, 1_000_000)  # A third domain, of events.
EVENTS = {"view": 1, "cart": 3, "purchase": 5, "dislike": -5}
TOPICS = 48  # In the demo's generator, item i is in the niche i % 48.
# MovieLens 1M's numbers, with its films cut into two domains.
SMALL = {"book": Size(6_000, 1_600, 400_000), "movie": Size(6_000, 2_100, 600_000)}
TESTED_USERS = 2000  # for each domain, cold, and as many warm


# "latent" is from the second generator. In "flat" all items are equally popular. "dated" has times, and
# "full" also has text, attributes and events.
SHAPES = {"pair": PAIR, "latent": PAIR, "flat": PAIR, "dated": PAIR, "full": PAIR, "four": FOUR, "half": HALF}


def write(folder: Path, shape: str, share: float) -> None:
    """For each domain, `NAME.parquet`, and the ratings kept from it in `NAME-cold` and `NAME-warm`."""
    sizes, options = SHAPES[shape], {"flat": True} if shape == "flat" else {}
    generator = LatentPopulation if shape == "latent" else Population
    population = generator(int(max(size.users for size in sizes.values()) * share))
    group = np.arange(population.size) // min(TESTED_USERS, population.size // (20 * len(sizes)))
    random = np.random.default_rng(0)
    for number, (domain, size) in enumerate(sizes.items()):
        items, reach = int(size.items * share), size.users * share / population.size
        sample = population.rate(domain, items, int(size.ratings * share), reach, **options)
        ids = random.permutation(items)  # Real ids say nothing of popularity.
        columns = {"user": sample.users, "item": ids[sample.items], "rating": sample.ratings}
        if shape in ("dated", "full"):
            columns["timestamp"] = sample.dated(number).times
        cold = group[sample.users] == 2 * number
        warm = (group[sample.users] == 2 * number + 1) & (random.random(len(cold)) > 0.2)
        for suffix, rows in {"": ~(cold | warm), "-cold": cold, "-warm": warm}.items():
            pq.write_table(pa.table(columns).filter(rows), folder / f"{domain}{suffix}.parquet")
        if shape == "full":
            ids = np.append(ids, items + np.arange(items // 20))  # Nobody has rated these.
            described = catalogues.described(ids, np.arange(len(ids)) % TOPICS, random)
            pq.write_table(described, folder / f"{domain}-items.parquet")
    if shape == "full":
        log = population.rate("shop", int(SHOP.items * share), int(SHOP.ratings * share)).dated()
        columns = {"user": log.users, "item": log.items, "timestamp": log.times}
        pq.write_table(pa.table(columns | {"event": events(len(log.users), random)}), folder / "shop.parquet")


def events(count: int, random: np.random.Generator) -> pa.Array:
    return pa.array(list(EVENTS)).take(random.choice(len(EVENTS), count, p=[0.85, 0.09, 0.05, 0.01]))


def write_small(folder: Path) -> None:
    """A million ratings by few users of few items, as one `NAME.csv` for each domain."""
    population = LatentPopulation(SMALL["book"].users)
    for domain, size in SMALL.items():
        sample = population.rate(domain, size.items, size.ratings)
        columns = {"user": sample.users, "item": sample.items, "rating": sample.ratings}
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{domain}.csv")


def write_attributes(path: Path, ratings: Path) -> None:
    """For the items that a file of `ratings` names."""
    items = np.unique(read(ratings)["item"])
    columns = catalogues.attributes(len(items), np.random.default_rng(0))
    pq.write_table(pa.table({"item": items} | columns), path)


def read(path: Path) -> dict[str, np.ndarray]:
    table = pq.read_table(path)
    return {name: table[name].to_numpy() for name in table.column_names}
