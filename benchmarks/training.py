"""Training and batch recommending: time, memory and accuracy."""

import sys
from dataclasses import replace

import numpy as np
from scipy import sparse

from benchmarks import data, peer
from benchmarks.workbench import apart, run, show, timed
from cdlcca_models import Rows
from cdlcca_trainer.measuring.metrics import ndcg


def beside_implicit(bench):
    cdlcca = bench.imported()
    folder = cdlcca.folder
    timed([sys.executable, "-c", "import cdlcca_trainer.training"])  # compiles the kernels, once an install
    ours, theirs = run(cdlcca, "train"), apart(peer.fit, folder)
    show("cdlcca train", ours)
    show("implicit fit", f"{theirs:7.2f} s", f"  {theirs / ours.seconds:.1f} times as long")


def batch_beside_implicit(bench):
    cdlcca, folder = bench.trained(), fitted_peer(bench)
    for target in data.PAIR:
        lists = [folder / f"{name}-{target}.parquet" for name in ("ours", "theirs")]
        ours = run(cdlcca, "recommend", "--all", "--target", target, "--out", lists[0])
        theirs = apart(peer.recommend_to_all, folder, target, lists[1])
        show(f"cdlcca recommend --all --target {target}", ours)
        show("implicit recommend", f"{theirs:7.2f} s", f"  {theirs / ours.seconds:.1f} times as long")
        for start in ("cold", "warm"):
            found = [apart(ranking, folder / f"{target}-{start}.parquet", each) for each in lists]
            show(f"NDCG@10, {start}", "cdlcca {:.4f}, implicit {:.4f}".format(*found))


def fitted_peer(bench):
    if not (bench.files() / "implicit.npz").exists():
        apart(peer.fit, bench.files())
    return bench.files()


def growth(bench):
    for share in (0.1, 0.3, 1):
        show(
            f"cdlcca train at {share:.0%} of the size",
            run(replace(bench, size=bench.size * share).imported(), "train"),
        )


def four_domains(bench):
    show("cdlcca train, twelve pairs", run(bench.imported("four"), "train"))


def tuning(bench):
    plain, tuned = (run(bench.imported(), "train", "--no-activate", *words) for words in ([], ["--tune"]))
    show("cdlcca train", plain)
    show("cdlcca train --tune", tuned, f"  {tuned.seconds / plain.seconds:.1f} times as long")
    print(plain.output, tuned.output, sep="")


def evaluation(bench):
    cdlcca = bench.imported()
    done = run(cdlcca, "evaluate", "--out", cdlcca.folder / "evaluation")
    show("cdlcca evaluate, both directions", done, "in the largest process")
    print(done.output)


def ranking(truth_file, lists_file):
    """Mean NDCG@10 for what the tested users gave four or five stars."""
    truth, lists = data.read(truth_file), data.read(lists_file)
    kept = truth["rating"] >= 4
    users, rows = np.unique(truth["user"][kept], return_inverse=True)
    liked = sparse.csr_array((truth["rating"][kept], (rows, truth["item"][kept])))
    listed = lists["user"][::10].astype(int)
    order = np.argsort(listed)
    top = lists["item"].reshape(-1, 10)[order[np.searchsorted(listed, users, sorter=order)]].astype(np.int32)
    return ndcg(Rows(liked.indptr.astype(np.int64), liked.indices, liked.data), top).mean()
