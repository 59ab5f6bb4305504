"""Training on a Dask cluster on this machine: time, memory, bytes moved, and how near the models come."""

import re
import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.workbench import apart, run, show
from cdlcca_models import Model
from cdlcca_trainer.loading import in_memory
from tests.support.cluster import Cluster
from tests.support.service import open_store

_TRAIN = "train", "--no-activate"
_COMPARED_USERS = 500


def beside_one_process(bench):
    cdlcca = bench.imported()
    alone = run(cdlcca, *_TRAIN)
    show("one process", alone)
    two = _on_cluster("2 workers", cdlcca, alone)
    show("  largest difference", apart(_difference, cdlcca, alone.output, two.output))
    _on_cluster("2 workers, two more sweeps", cdlcca, alone, "--set", "final_sweeps=3")
    _on_cluster("2 workers, half the users", bench.imported("half"), alone)


def _on_cluster(label, cdlcca, alone, *words):
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        cluster.add_workers(2)
        before = _loopback_bytes()
        done = run(cdlcca, *_TRAIN, "--scheduler", cluster.address, *words)
        show(label, done, f"in the client; {(_loopback_bytes() - before) / 1e9:.1f} GB moved")
        show("", f"{done.seconds / alone.seconds:7.2f} times as long as one process on the pair")
        peaks = ", ".join(f"{_peak(each):.2f}" for each in cluster.workers)
        show("  peak GB", f"workers {peaks}; scheduler {_peak(cluster.scheduler):.2f}")
    return done


def _loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _peak(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e9


def _difference(cdlcca, *outputs):
    """Between the two trainings' models, over every item for some users."""
    with open_store(cdlcca) as store:
        domains, folder = in_memory(store.ratings.snapshot()).domains, store.registry.files.local
        ratings = {name: each.rows_of(np.arange(_COMPARED_USERS)) for name, each in domains.items()}
        scores, stars = [], []
        for names in zip(
            *(re.findall(r"models activate ([\w-]+)", output) for output in outputs), strict=True
        ):
            one, other = (_answers(Model.load(folder(name)), ratings) for name in names)
            scores.append(np.nanmax(np.abs(one[0] - other[0])) / np.nanmax(one[0]))
            stars.append(np.abs(one[1] - other[1]).max())
    return f"{max(scores):.1e} of the top score, and {max(stars):.1e} stars"


def _answers(model, ratings):
    users = model.encode(ratings, _COMPARED_USERS)
    items = np.tile(np.arange(model.size, dtype=np.int32), (len(users), 1))
    return model.scores(users, items), model.ratings(users, items)
