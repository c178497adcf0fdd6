"""Every command as a shell runs it, start-up included, beside a script that does its job where there can be one.

Numba's kernels are compiled beforehand, as they are once for each installation. `fetch` is left out: its time is the
network's.
"""

import io
import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import features
from benchmarks.harness import Agreement, Measured, Row, measure_command
from benchmarks.inputs import PIFR, first_images, write_embeddings, write_pairs
from pifr.datasets.registry import locate
from pifr.features.store import FeatureSet

# Training images, gallery subjects, probes and values.
ARRAY_SIZES = ((600, 100, 1000, 128), (12_000, 1000, 10_000, 1024))
PAIR_SIZES = ((600, 6000), (2000, 1_000_000))  # people, with ten images each, and pairs
MATCH_SIZES = ((100, 20), (10_000, 10_000))  # enrolled people, and further images
HEADS = (24, 240)

ON_ARRAYS = [
    "features manifest.csv --from embeddings.npz -o imported.npz",
    "train-dpfd features.npz -o dpfd.npz",
    "train-rfsme features.npz --encoders 2 --hidden 50 -o rfsme.npz",
    "evaluate features.npz --model dpfd.npz -o dpfd-result.npz",
    "tune features.npz --method lda --grid ridge=0.01,0.1,1",
    "enroll features.npz --model lda.npz --replace -o gallery.npz",
    "match features.npz --gallery gallery.npz --format csv",
    "export descriptors features.npz --model lda.npz -o descriptors.npz",
    "export baseline result.npz -o baseline.json",
    "check result.npz --against baseline.json",
    "compare result.npz dpfd-result.npz",
    "report result.npz -o report.html",
    "evaluate features.npz --by subject --format json",
    "inspect result.npz",
]
ON_PAIRS = [
    "run manifest.csv --pairs folds.csv --features e=embeddings.npz --method e --method e+euclidean -o two.npz",
    "compare two.npz",
    "report two.npz -o report.html",
    "export scores two.npz --method e -o scores.csv",
]
ON_HEADS = [
    "synthesize heads --subjects {subjects} -o heads",
    "landmarks heads/manifest.csv --from heads/landmarks.csv -o landmarks.npz",
    "features landmarks.npz --extractor folded-sift -o folded.npz",
    "export crops heads/manifest.csv --frame aligned --landmarks heads/landmarks.csv -o crops",
]
ON_NOTHING = ["protocols list", "protocols show dpfd-table4", "methods", "cache", "figures --only dpfd-3 -o figures"]


def pifr(line: str, repeats: int = 1, cold: bool = True) -> Measured:
    """The quickest of some runs, each from an empty cache if `cold`."""
    runs = []
    for _ in range(repeats):
        if cold:
            shutil.rmtree("cache", ignore_errors=True)
        runs.append(measure_command([*PIFR, *shlex.split(line)], environment={"PIFR_CACHE": "cache"}))
    return min(runs, key=lambda run: run.seconds)


def script(module: str, *arguments: str, repeats: int = 2) -> Measured:
    return measure_command([sys.executable, "-m", f"benchmarks.peers.{module}", *arguments], repeats)


def bob(*arguments: str) -> Measured | None:
    python = os.environ.get("BOB_PYTHON")
    return measure_command([Path(python).with_name("bob"), *arguments]) if python else None


def name_of(line: str) -> str:
    words = line.split()
    return f"`{' '.join(words[: 2 if words[0] in ('export', 'protocols', 'train') else 1])}`"


def same_figure(ours: Measured, theirs: Measured, points: float) -> Agreement:
    (figure,) = (cell["value"] for cell in json.loads(ours.answer)["cells"] if cell["column"] == "average")
    other = json.loads(theirs.answer)
    return Agreement(abs(figure - other) <= points, f"{figure:.2f} against {other:.2f}")


def on_arrays(train: int, gallery: int, probes: int, width: int) -> Iterator[Row]:
    write_embeddings(Path(), train, gallery, probes, width)
    size = f"{train:,} train, {probes:,} x {gallery:,}, {width} values"
    for line, job, points in [
        ("train lda features.npz -o lda.npz", "train", None),
        ("evaluate features.npz --format json -o result.npz", "evaluate", 0.01),
        ("run features.npz --method lda --set lda.ridge=0 --format json", "run", 0.2),
    ]:
        ours, theirs = pifr(line, 2), script("stages", job)
        agreement = same_figure(ours, theirs, points) if points else None
        yield Row(name_of(line), size, ours, "scikit-learn", theirs, agreement, 2)
    yield Row("`export scores`", f"{probes * gallery:,} scores", pifr("export scores result.npz -o scores.csv"))
    ours = pifr("import-scores scores.csv --by probe_trial --metric eer --format json")
    theirs = script("stages", "scores", repeats=1)
    by_bob = bob("bio", "metrics", "scores.csv") if probes * gallery <= 1_000_000 else None
    note = f"bob {by_bob.seconds:.3g} s" if by_bob else ""
    agreement = same_figure(ours, theirs, 0.1)
    yield Row(
        "`import-scores`", f"{probes * gallery:,} scores", ours, "pandas, scikit-learn", theirs, agreement, 2, note=note
    )
    for line in ON_ARRAYS:
        yield Row(
            name_of(line) + "".join(f" {flag}" for flag in ("--from", "--by") if flag in line),
            size,
            pifr(line, 2 if train < 1000 else 1),
        )


def on_pairs(people: int, pairs: int) -> Iterator[Row]:
    """The script prints the EER alone. pifr also checks for leaks, sets each fold's threshold and gives an interval."""
    write_pairs(Path(), people, pairs)
    size = f"{pairs:,} pairs of {10 * people:,} images"
    for work, listed, options, job in [
        ("`run --pairs`, listed folds", "folds.csv", "", "pairs"),
        ("`run --pairs`, drawn folds", "pairs.csv", "", "pairs"),
        ("`run --pairs --by`", "folds.csv", "--by pose", "pairs_by_pose"),
    ]:
        line = f"run manifest.csv --pairs {listed} --features e=embeddings.npz --method e --metric eer {options}"
        ours, theirs = pifr(f"{line} --format json", 2), script("stages", job, listed)
        yield Row(work, size, ours, "pandas, scikit-learn", theirs, same_figure(ours, theirs, 0.01), 2)
    for line in ON_PAIRS:
        yield Row(name_of(line) + ", two rows" * line.startswith("run"), size, pifr(line))


def on_gallery(people: int, others: int) -> Iterator[Row]:
    """Every image is matched, the enrolled ones too. The script sets no threshold for unknown people."""
    write_embeddings(Path(), 0, people, others, 512)
    size = f"{people + others:,} images x {people:,} people"
    yield Row("`enroll`", f"{people:,} people", pifr("enroll features.npz --replace -o people.npz"))
    ours, theirs = pifr("match features.npz --gallery people.npz --format csv", 2), script("stages", "match")
    best = pd.read_csv(io.StringIO(ours.answer))["best scores"].str.split().str[0].astype(int)
    share = np.mean(best == pd.read_csv("theirs.csv")["0"])
    yield Row("`match`", size, ours, "scikit-learn", theirs, Agreement(share > 0.999, f"{share:.2%} named alike"), 2)


def on_lfw(count: int) -> Iterator[Row]:
    dataset = first_images("lfw", count)
    pd.DataFrame({"path": dataset.files(), "subject": dataset.samples["subject"]}).to_csv("lfw.csv", index=False)
    for name, recipe in features.RECIPES.items():
        options = "--crop {}x{}".format(*recipe.crop) + "".join(
            f" --param {k}={v}" for k, v in recipe.parameters.items()
        )
        ours = pifr(f"features lfw.csv --extractor {name} {options} -o lfw.npz", 2)
        theirs = script("extractors", name, "lfw.csv", "theirs.npy", repeats=1)
        agreement = features.agree(FeatureSet.load(Path("lfw.npz")), np.load("theirs.npy", "r"))
        peer = "OpenCV" if name == "sift" else "scikit-image"
        yield Row(f"`features`, {name.upper()}", f"{count:,} files", ours, peer, theirs, agreement, 2)


def repeated(line: str, most_seconds: float | None = None) -> Iterator[Row]:
    first = pifr(f"reproduce {line} --format json")
    yield Row("`reproduce`", line, first, target=most_seconds)
    again = pifr(f"reproduce {line} --format json", 3, cold=False)
    same = json.loads(again.answer)["cells"] == json.loads(first.answer)["cells"]
    yield Row("`reproduce` again", line, again, agreement=Agreement(same, "the same cells"), target=2)


def all_rows() -> Iterator[Row]:
    ours, theirs = pifr("--help", 5), bob("--help")
    yield Row("`--help`", "", ours, target=0.2, note=f"bob {theirs.seconds:.3g} s" if theirs else "")
    for line in ON_NOTHING:
        yield Row(name_of(line), "", pifr(line, 2))
    for sizes in ARRAY_SIZES:
        yield from on_arrays(*sizes)
    for people, pairs in PAIR_SIZES:
        yield from on_pairs(people, pairs)
    for people, others in MATCH_SIZES:
        yield from on_gallery(people, others)
    for subjects in HEADS:
        for line in ON_HEADS:
            shutil.rmtree("crops", ignore_errors=True)
            yield Row(name_of(line), f"{subjects} heads", pifr(line.format(subjects=subjects)))
    pifr("reproduce demo")
    yield from repeated("demo")
    yield from repeated("dpfd-table4")
    alone = {"PIFR_DATA": "nowhere", "PIFR_CACHE": "empty"}
    yield Row(
        "`tables`", "COIL-20", measure_command([*PIFR, "tables", "--data", f"coil20={locate('coil20', {})}"], 1, alone)
    )
    for count in features.SIZES:
        yield from on_lfw(count)
    yield from repeated("rfsme-table4 --method rfsme", most_seconds=300)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        yield from all_rows()
