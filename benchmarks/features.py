"""Every feature through HTTP, the command and the estimator, with times, text, attributes and events on."""

import itertools
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import catalogues, data, refreshing
from benchmarks.serving import user_groups
from benchmarks.workbench import apart, copied, median_ms, run, show
from cdlcca import CDLCCA, recommend_mixed
from tests.support.service import serving

_RULES = {"where": ["stock>0", "region=EU"], "max_per": ["brand:2"]}
_LISTS = {
    "recommend": {},
    "  two where rules and a max_per": _RULES,
    "  diversity=0.3": {"diversity": 0.3},
    "  novelty=0.2": {"novelty": 0.2},
    "  min_rating=4": {"min_rating": 4},
}
_WRITTEN = 1000


def through_every_interface(bench):
    with copied(bench.imported("full")) as cdlcca:
        files = bench.files("full")
        for domain in data.PAIR:
            done = run(cdlcca, "import-items", domain, files / f"{domain}-items.parquet")
            show(f"cdlcca import-items {domain}", done)
        weights = ",".join(f"{name}={weight}" for name, weight in data.EVENTS.items())
        done = run(cdlcca, "import-events", files / "shop.parquet", "--domain", "shop", "--events", weights)
        show("cdlcca import-events", done)
        show("cdlcca train, both directions", run(cdlcca, "train", "--target", "book", "--target", "movie"))
        apart(_table, cdlcca, files)


def _table(cdlcca, files):
    with serving(cdlcca) as api:
        del api.headers["Connection"]
        features = _Features(api, files)
        show("milliseconds", *(f"{name:>12}" for name in ("HTTP", "command", "Python")))
        for rows, repeated in ((features.reads(), True), (features.jobs(), False)):
            for label, http, words, python in rows:
                command = words and partial(run, cdlcca, *words)
                show(label, _cell(http, repeated), _cell(command, False), _cell(python, repeated))


def _cell(call, repeated):
    return f"{median_ms(call, repeated):12,.1f}" if call else f"{'-':>12}"


def _flags(options):
    return [
        f"--{name.replace('_', '-')}={value}" for name, given in options.items() for value in np.ravel(given)
    ]


class _Features:
    """Its rows are a label, an HTTP call, a command's words and a Python call. None means there is none."""

    def __init__(self, api, files):
        self.api, self.files, self.out = api, files, api.cdlcca.folder / "out.parquet"
        self.frames = {name: pd.read_parquet(files / f"{name}.parquet") for name in (*data.PAIR, "shop")}
        self.items = {name: pd.read_parquet(files / f"{name}-items.parquet") for name in data.PAIR}
        self.common = self.frames["movie"]["item"].value_counts().index[:500:5].tolist()
        self.users = user_groups(files)["warm"][:50]
        self.models = {target: CDLCCA() for target in data.PAIR}

    def reads(self):
        """Calls for one user, who is another each time."""
        for target, model in self.models.items():
            frames = _sources(self.frames, target), {target: self.frames[target]}
            fit = partial(model.fit, *frames, items=self.items, events={"shop": data.EVENTS})
            show(f"fit, to {target}", _cell(None, False), _cell(None, False), _cell(fit, False))
        api, model, best = self.api, self.models["movie"], self.common[0]
        profiles = [self._profile(user) for user in self.users]
        user, profile = (partial(next, itertools.cycle(each)) for each in (self.users, profiles))
        recommend = "recommend", "--target", "movie", "--user", self.users[0]

        def get(route, **query):
            return lambda: api(f"GET {route}", **{"user": user(), "target": "movie"} | query)

        def ask(method, *arguments, **options):
            return lambda: method(_sources(rated := profile()), *arguments, own=rated["movie"], **options)

        for label, options in _LISTS.items():
            words = *recommend, *_flags(options)
            yield label, get("/recommend", **options), words, ask(model.recommend, **options)
        yield (
            "  books and movies in one list",
            get("/recommend", target=list(data.PAIR)),
            (*recommend, "--target", "book"),
            lambda: recommend_mixed(list(self.models.values()), profile()),
        )
        yield (
            f"predict, {len(self.common)} items",
            lambda: api("POST /predict", {"user": user(), "target": "movie", "items": self.common}),
            None,
            ask(model.predict, self.common),
        )
        yield "similar", get("/similar", domain="movie", item=best), None, lambda: model.similar(best)
        yield "explain", get("/explain", item=best), None, ask(model.explain, best)
        word = self.items["movie"]["title"].iloc[0].split()[0]
        yield "search", lambda: api("GET /items", domain="movie", search=word), None, None
        route, start = "/admin/experiments/movie", {"control": "popular", "share": 0.5}
        words = "experiments", "start", "movie", *_flags(start)
        yield "start an experiment", partial(api, f"PUT {route}", start), words, None
        yield "  recommend during it", get("/recommend"), recommend, None
        yield "  its read-out", partial(api, f"GET {route}"), ("experiments", "show", "movie"), None
        api(f"DELETE {route}")

    def jobs(self):
        """Calls for everyone, and writes. Each is timed once."""
        api, model, out = self.api, self.models["movie"], ("--out", self.out)
        sources, own = _sources(self.frames), self.frames["movie"]
        for label, options in {"lists for everyone": {}, "  with those rules": _RULES}.items():
            words = "recommend", "--target", "movie", "--all", *_flags(options), *out
            yield label, None, words, partial(model.recommend_many, sources, own=own, **options)
        yield (
            f"audiences of {len(self.common)} items",
            None,
            ("audience", "movie", *_flags({"item": self.common}), *out),
            partial(model.audience, sources, self.common, own=own),
        )
        yield "export the movies' ratings", None, ("export", "movie", *out), None
        yield "export their items", None, ("export-items", "movie", *out), None

        posted, imported, given = (self._new_items(seed) for seed in range(3))
        rows = [
            {"domain": "movie", "item": row.item, "title": row.title, "description": row.description}
            | {"attributes": {"stock": row.stock, "brand": row.brand}}
            for row in posted.itertuples()
        ]
        yield (
            f"describe {_WRITTEN:,} new items",
            partial(api, "POST /admin/items", {"items": rows}),
            ("import-items", "movie", self._file(imported)),
            partial(model.update_items, given),
        )
        posted, imported, given = (self._new_events(seed) for seed in range(3))
        yield (
            f"take in {_WRITTEN:,} events",
            partial(api, "POST /ratings", {"ratings": posted.to_dict("records")}),
            ("import-events", self._file(imported)),
            partial(model.refresh, {"shop": given.drop(columns="domain")}),
        )
        yield "the first refresh, which starts a process", partial(refreshing.refresh, api), None, None
        yield from self._refreshes()

    def _refreshes(self):
        """Each interface gets ratings of its own, since a refresh that finds nothing new does no work."""
        posted, stored, given = refreshing.new_batches(self.files, 3)
        frames = {name: rows.drop(columns="domain") for name, rows in pd.DataFrame(given).groupby("domain")}
        label = f"take in {refreshing.NEW_RATINGS:,} ratings"
        yield label, partial(self.api, "POST /ratings", {"ratings": posted}), None, None
        python = partial(self.models["movie"].refresh, _sources(frames), frames["movie"])
        yield "refresh after those", partial(refreshing.refresh, self.api), None, python
        self.api("POST /ratings", {"ratings": stored})
        yield "refresh after as many again", None, ("refresh",), None

    def _profile(self, user):
        profile = {}
        for name, frame in self.frames.items():
            first, end = np.searchsorted(frame["user"], [user, user + 1])
            if first < end:
                profile[name] = frame.iloc[first:end]
        return profile

    def _new_items(self, seed):
        ids, random = 20_000_000 + seed * _WRITTEN + np.arange(_WRITTEN), np.random.default_rng(seed)
        return catalogues.described(ids, np.arange(_WRITTEN) % data.TOPICS, random).to_pandas()

    def _new_events(self, seed):
        log = self.frames["shop"]
        latest = log["timestamp"].max() + 1 + seed
        return log.sample(_WRITTEN, random_state=seed).assign(domain="shop", timestamp=latest)

    def _file(self, frame):
        frame.to_csv(path := self.out.with_name("in.csv"), index=False)
        return path


def _sources(by_domain, target="movie"):
    return {name: each for name, each in by_domain.items() if name != target}
