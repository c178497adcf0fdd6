"""`pifr benchmark` against insightface's procedure, on generated sets of the real ones' sizes.

Both sides run one small network in batches of 64, so that the times are those of the procedures. With a large one, the
gain on the packs tends to the share of repeats: 26,000 images against 13,602.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Agreement, Row, compare, measure
from benchmarks.set_stand_ins import FULL_IJBC, pack_content, write_ijb

PACKS = {"lfw": (6000, 7701), "cfp_fp": (7000, 5901)}  # pairs, and distinct images
PACKS_SIZE = "Stand-ins for LFW and CFP-FP: 26,000 images"
PEER = "insightface's procedure"
BATCH = 64
FAR = 1e-4


def small_network():
    import torch
    from torch import nn

    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 16, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 14 * 14, 512)).eval()


def free_network():
    """It returns some of its pixels, which takes no time to speak of."""
    import torch

    class Samples(torch.nn.Module):
        def forward(self, batch):
            return batch[:, 1, 8:104:6, 8:104:3].flatten(1)

    return Samples()


def packs_by_pifr(paths: list[Path]) -> Callable:
    from pifr.api import benchmark

    network = small_network()
    return lambda: [cell.value for cell in benchmark(paths, network, parameters={"batch": BATCH}).summary.cells[:-1]]


def epoch_by_pifr(paths: list[Path]) -> Callable:
    from pifr.api import Benchmark

    validate, network = Benchmark(paths, parameters={"batch": BATCH}), free_network()
    return lambda: list(validate(network).values())[:-1]


def by_insightface(paths: list[Path], with_loading: bool) -> Callable:
    import torch

    from benchmarks.peers import insightface

    network = small_network() if with_loading else free_network()
    loaded = [] if with_loading else list(map(insightface.load_pack, paths))

    @torch.no_grad()
    def work() -> list[float]:
        packs = loaded or list(map(insightface.load_pack, paths))
        return [insightface.score_pack(pack, network, torch.from_numpy, sweeps=True)[0] for pack in packs]

    return work


def ijb_by_pifr(folder: Path, embeddings: Path) -> Callable:
    from pifr.api import benchmark

    return lambda: [benchmark(folder, embeddings).summary.cells[0].value]


def ijb_by_insightface(folder: Path, embeddings: Path) -> Callable:
    from benchmarks.peers import insightface

    return lambda: insightface.ijb_tars(folder, np.load(embeddings)["features"], [FAR])


def agree(ours: list[float], theirs: list[float]) -> Agreement:
    figures = [", ".join(f"{value:.3f}" for value in side) for side in (ours, theirs)]
    return Agreement(figures[0] == figures[1], " against ".join(dict.fromkeys(figures)))


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{name}.bin") for name in PACKS]
        for seed, (path, size) in enumerate(zip(paths, PACKS.values(), strict=True)):
            path.write_bytes(pickle.dumps(pack_content(*size, seed)))
        ours, theirs = measure(partial(packs_by_pifr, paths), 1), measure(partial(by_insightface, paths, True), 1)
        agreement, quarter = agree(ours.answer, theirs.answer), theirs.peak_bytes // 4
        yield Row("Packs, from files to figures", PACKS_SIZE, ours, PEER, theirs, agreement, 2, quarter)

        sides = partial(epoch_by_pifr, paths), {PEER: partial(by_insightface, paths, False)}
        yield compare("A later epoch, with a network that takes no time", PACKS_SIZE, *sides, agree, 10, repeats=2)

        files = Path(scratch, "IJBC"), Path(scratch, "embeddings.npz")
        ids, features = write_ijb(files[0], FULL_IJBC)
        np.savez(files[1], ids=ids, features=features)
        del features
        ours, theirs = measure(partial(ijb_by_pifr, *files), 2), measure(partial(ijb_by_insightface, *files), 1)
        size = "A stand-in for IJB-C: 469,375 images, 15.7 million pairs"
        yield Row("Embeddings to TAR", size, ours, PEER, theirs, agree(ours.answer, theirs.answer), 10, 3_000_000_000)
