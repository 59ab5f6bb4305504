"""Has a release store a little of everything, and records its answers, for later code to be held to.

Run it from the repository's root with that release's Python: `python -m tests.released.write`.
"""

import json
import shutil
import subprocess
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from cdlcca_trainer.synthetic import fill

from cdlcca import CDLCCA
from tests.support.servers import PostgresServer
from tests.support.service import keyed, open_store, serving

DOMAINS = ("book", "music", "film", "click")
USERS = ("user-0", "user-1", "user-2", "user-3", "user-4", "dated", "gone", "stranger")
VISITOR = {"book-1": 5, "book-9": 4, "book-2": 1}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cdlcca = keyed(folder)
        with open_store(cdlcca) as store:
            fill(store, 250)
        cdlcca("train", "--target", "music", "--target", "book", "--set", "components=8")
        with serving(cdlcca, "--no-trainer") as api:
            change(api)
            answers = [ask(api, *question) for question in questions()]
        for domain in DOMAINS:
            cdlcca("export", domain, "--out", f"{domain}.csv")
        cdlcca("backup", "backup")
        dump_to_postgres(folder)
        (folder / "answers.json").write_text(json.dumps(answers))
        (folder / "estimates.json").write_text(json.dumps(save_estimator(folder)))

        kept = ["home", "backup", "postgres.sql", "estimator", "answers.json", "estimates.json"]
        with tarfile.open(Path(__file__).with_name(f"{version('cdlcca')}.tar.xz"), "w:xz") as archive:
            for name in kept + [f"{domain}.csv" for domain in DOMAINS]:
                archive.add(folder / name, name)


def change(api):
    """Adds what the generator does not make: times, clicks, deletions and a hidden item."""
    api("PUT /admin/domains/click", {"scale": None})
    for day, (item, rating) in enumerate([*VISITOR.items(), ("book-17", None), ("book-3", 2)], 1):
        api.rate("dated", "book", [item], rating, timestamp=f"2024-03-0{day}T10:00:00.25Z")
    api.rate("dated", "click", ["home", "naïve, “quoted”"], None, timestamp="2024-04-01T00:00:00Z")
    api.rate("user-1", "music", ["music-5", "newer-than-the-model"], 4, timestamp="2024-05-01T00:00:00Z")
    api.rate("gone", "book", ["book-1", "book-4"], timestamp="2024-01-01T00:00:00Z")
    api("DELETE /ratings", user="dated", domain="book", item="book-3")
    api("DELETE /users", user="gone")
    api("POST /admin/items", {"items": [{"domain": "music", "item": "music-7", "hidden": True}]})


def questions():
    visitor = [{"domain": "book", "item": item, "rating": rating} for item, rating in VISITOR.items()]
    yield "GET /domains", {}
    yield "GET /items", {"domain": "music", "search": "blues"}
    yield "GET /recommend", {"user": "user-0", "target": "music", "personal": False}
    yield "GET /recommend", {"user": "user-0", "target": "music", "source": "book", "category": "noir"}
    yield "POST /recommend", {"target": "music", "ratings": visitor}
    for user in USERS:
        yield "GET /ratings", {"user": user}
        for target in ("music", "book"):
            items = [f"{target}-{number}" for number in range(0, 100, 5)]
            yield "GET /recommend", {"user": user, "target": target, "k": 20}
            yield "POST /predict", {"user": user, "target": target, "items": items}
            yield "GET /explain", {"user": user, "target": target, "item": f"{target}-9"}
    for item in ("book-1", "book-10"):
        for target in ("music", "book"):
            yield "GET /similar", {"domain": "book", "item": item, "target": target}


def ask(api, route, fields):
    answer = api(route, fields) if route.startswith("POST") else api(route, **fields)
    return {"route": route, "fields": fields, "answer": answer}


def dump_to_postgres(folder):
    """The dump goes with the SQLite home's models."""
    with PostgresServer() as server, server.empty_database() as url:
        keyed(folder, home=folder / "other", database_url=url)("restore", "backup")
        shutil.rmtree(folder / "other")
        command = [server.programs / "pg_dump", "--no-owner", "--rows-per-insert", "1000", url]
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
    # Only psql knows the commands that start with a backslash.
    (folder / "postgres.sql").write_text("".join(line for line in lines if not line.startswith("\\")))


def save_estimator(folder):
    books, music = (pd.read_csv(folder / f"{domain}.csv") for domain in ("book", "music"))
    model = CDLCCA(components=8).fit(books, music)
    model.save(folder / "estimator")
    calls = [
        ("recommend", [VISITOR], {"k": 20}),
        ("recommend", [VISITOR], {"own": {"music-2": 5, "music-10": 3}}),
        ("recommend", [{}], {}),
        ("predict", [VISITOR, [f"music-{number}" for number in range(0, 90, 3)]], {}),
    ]
    return [
        {
            "method": name,
            "arguments": arguments,
            "options": options,
            "answer": getattr(model, name)(*arguments, **options).to_dict("list"),
        }
        for name, arguments, options in calls
    ]


if __name__ == "__main__":
    main()
