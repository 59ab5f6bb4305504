"""Prometheus metrics. Each worker counts in a file of its own, and a scrape adds the files up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from cdlcca_service.metric_files import MetricFiles
from cdlcca_store import ModelRecord, Store, UnavailableError, times
from cdlcca_store.freshness import behind
from cdlcca_store.refresh_state import RefreshState

_files = MetricFiles()

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_requests = Counter("cdlcca_requests", "Requests answered.", ["method", "route", "status"])
_latency = Histogram("cdlcca_request_seconds", "Time taken to answer.", ["method", "route"], buckets=_BUCKETS)

CACHE_HITS = Counter("cdlcca_cache_hits", "Users whose vectors came from Redis.")
CACHE_MISSES = Counter("cdlcca_cache_misses", "Users whose vectors were worked out, with Redis set.")
CACHE_ERRORS = Counter("cdlcca_cache_errors", "Calls to Redis that failed.")


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    """Counts one request under its `method`, `route` and `status`, with the `seconds` it took."""
    _files.keep()
    requests, latency = _series(method, route, status)
    requests.inc()
    latency.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    _files.keep(now=True)  # a new series may open a file
    return _requests.labels(method, route, status), _latency.labels(method, route)


def scrape(store: Store) -> bytes:
    """Prometheus text: the counts of all this server's workers, and the state of `store`."""
    registry = CollectorRegistry()
    if _files.folder:
        _files.keep(now=True)
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_StoredFacts(store))
    registry.register(_Freshness(store))
    return generate_latest(registry)


@dataclass(eq=False)
class _StoredFacts(Collector):
    """What is the same on every worker, and so is read from the database at each scrape."""

    store: Store

    def collect(self) -> Iterator[Metric]:
        try:
            models, jobs, up = self.store.registry.active(), self.store.jobs.recent(1), True
            writable = self.store.database.ping() is None
        except UnavailableError:
            models, jobs, up, writable = {}, [], False, False
        now = datetime.now(UTC)
        yield GaugeMetricFamily("cdlcca_database_up", "Whether the database answers.", up)
        yield GaugeMetricFamily("cdlcca_database_writable", "Whether the database takes writes.", writable)
        ages = {target: (now - model.created).total_seconds() for target, model in models.items()}
        yield _gauge("model_age_seconds", "Time since the active model was trained.", "target", ages)
        damaged = {target: float(bool(model.damage)) for target, model in models.items()}
        yield _gauge("model_damaged", "Whether the active model could not be loaded.", "target", damaged)
        for job in jobs:
            states = {state: float(state == job.state) for state in ("queued", "running", "done", "failed")}
            yield _gauge("last_job_state", "1 for the state of the newest retraining.", "state", states)
            age = (now - job.created).total_seconds()
            yield GaugeMetricFamily("cdlcca_last_job_age_seconds", "Time since it was queued.", age)


@dataclass(eq=False)
class _Freshness(Collector):
    """How well refreshes keep up, for each target whose active model can be refreshed."""

    store: Store

    def collect(self) -> Iterator[Metric]:
        try:
            models = list(self.store.registry.active().values())
            late = behind(self.store, models)
        except UnavailableError:
            return
        states = {model.target: model.state for model in models if model.state}

        def gauge(name: str, meaning: str, value: Callable[[RefreshState], float | None]) -> Metric:
            values = {
                target: found for target, state in states.items() if (found := value(state)) is not None
            }
            return _gauge(name, meaning, "target", values)

        lags = dict.fromkeys(states, 0.0) | {model.target: _seconds_since_refresh(model) for model in late}
        yield _gauge(
            "refresh_lag_seconds", "Time since the last refresh, if there is more to take in.", "target", lags
        )
        yield gauge("refresh_failed", "Whether the last refresh failed.", lambda state: bool(state.error))
        yield gauge(
            "refresh_duration_seconds", "How long the last refresh took.", lambda state: state.seconds
        )
        yield gauge("refresh_users", "Users whose ratings the last refresh read.", lambda state: state.users)
        yield gauge("model_revision", "The active model's revision.", lambda state: state.revision)
        yield gauge(
            "trends_as_of_timestamp_seconds",
            "The time of the latest rating that the trends include.",
            lambda state: state.as_of and state.as_of / times.SECOND,
        )


def _seconds_since_refresh(model: ModelRecord) -> float:
    refreshed = (model.state and model.state.refreshed) or times.from_datetime(model.created)
    return (times.now() - refreshed) / times.SECOND


def _gauge(name: str, meaning: str, label: str, values: dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"cdlcca_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
