"""Training and batch recommending: time, memory and accuracy."""

import numpy as np
from scipy import sparse

from benchmarks import data, peer
from benchmarks.workbench import apart, on_both_generators, run, show
from cdlcca_models import Rows
from cdlcca_trainer.measuring.metrics import ndcg


@on_both_generators
def beside_implicit(bench, shape):
    """Each side runs twice, and its quicker run counts. Our first may have kernels to compile."""
    cdlcca = bench.imported(shape)
    ours, theirs = [], []
    for tuned, settings in ((False, "default"), (True, "tuned")):
        ours.append(run(cdlcca, "train"))
        show("cdlcca train", ours[-1])
        theirs.append(apart(peer.fit, cdlcca.folder, tuned))
        show(f"implicit fit, {settings} confidence and ridge", f"{theirs[-1]:7.2f} s")
    ratio = min(theirs) / min(ours).seconds
    show("the quicker of each", f"implicit takes {ratio:.2f} times as long")
    return {"train": ratio}


@on_both_generators
def batch_beside_implicit(bench, shape):
    cdlcca, folder, ratios = bench.trained(shape), fitted_peer(bench, shape), {}
    for target in data.PAIR:
        lists = [folder / f"{name}-{target}.parquet" for name in ("ours", "theirs")]
        label = f"recommend --all --target {target}"
        show(f"cdlcca {label}", ours := run(cdlcca, *label.split(), "--out", lists[0]))
        theirs = apart(peer.recommend_to_all, folder, target, lists[1])
        ratios[label] = theirs / ours.seconds
        show("implicit recommend", f"{theirs:7.2f} s", f"  {ratios[label]:.2f} times as long")
        for start, found in apart(_rankings, folder, target, lists).items():
            show(f"NDCG@10, {start}", "cdlcca {:.4f}, implicit {:.4f}".format(*found))
    return ratios


def fitted_peer(bench, shape):
    folder = bench.files(shape)
    if not (folder / "implicit.npz").exists():
        apart(peer.fit, folder)
    return folder


def four_domains(bench):
    show("cdlcca train, twelve pairs", run(bench.imported("four"), "train"))


def tuning(bench):
    train = "train", "--target", "movie", "--no-activate"
    plain, tuned = (run(bench.imported(), *train, *words) for words in ([], ["--tune"]))
    show("cdlcca train --target movie", plain)
    show("the same with --tune", tuned, f"  {tuned.seconds / plain.seconds:.1f} times as long")
    print(plain.output, tuned.output, sep="")


def evaluation(bench):
    cdlcca = bench.imported()
    done = run(cdlcca, "evaluate", "--out", cdlcca.folder / "evaluation")
    show("cdlcca evaluate, both directions", done, "in the largest process")
    print(done.output)


def _rankings(folder, target, lists):
    return {
        start: [_ranking(folder / f"{target}-{start}.parquet", each) for each in lists]
        for start in ("cold", "warm")
    }


def _ranking(truth_file, lists_file):
    """Mean NDCG@10 for what the tested users gave four or five stars."""
    truth, lists = data.read(truth_file), data.read(lists_file)
    kept = truth["rating"] >= 4
    users, rows = np.unique(truth["user"][kept], return_inverse=True)
    liked = sparse.csr_array((truth["rating"][kept], (rows, truth["item"][kept])))
    listed = lists["user"][::10].astype(int)
    order = np.argsort(listed)
    top = lists["item"].reshape(-1, 10)[order[np.searchsorted(listed, users, sorter=order)]].astype(np.int32)
    return ndcg(Rows(liked.indptr.astype(np.int64), liked.indices, liked.data), top).mean()
