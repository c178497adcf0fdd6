"""Whole commands on large generated inputs and on a tenth of them: memory stays bounded, and time follows the job."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Agreement, Row, measure_command
from benchmarks.inputs import PIFR, first_images, write_embeddings

MOST_BYTES = 4_000_000_000
WIDTH = 512
TRAINING_IMAGES = 2000


def many_images(folder: Path, count: int) -> Path:
    """A manifest of that many files, each a link to one of LFW's."""
    originals = first_images("lfw", count).files()
    names = [f"{number // 1000:03}/{number}.jpg" for number in range(count)]
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(originals[number % len(originals)])
    pd.DataFrame({"path": names, "subject": np.arange(count) // 10}).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def with_growth(small: Row, large: Row, job_growth: int) -> Iterator[Row]:
    yield small
    yield replace(large, note=f"{large.ours.seconds / small.ours.seconds:.1f}x the time for {job_growth}x the work")


def describing(folder: Path, count: int) -> Row:
    manifest, output = many_images(folder / str(count), count), folder / "features.npz"
    measured = measure_command([*PIFR, "features", manifest, "--extractor", "lbp", "--crop", "120x150", "-o", output])
    size = f"{count:,} images, {output.stat().st_size / 1e9:.1f} GB written"
    output.unlink()
    return Row("`features`, LBP", size, measured, most_bytes=MOST_BYTES)


def evaluating(folder: Path, probes: int, gallery: int, method: str | None) -> Row:
    features, model = write_embeddings(folder, TRAINING_IMAGES, gallery, probes, WIDTH), folder / "model.npz"
    if method:
        measure_command([*PIFR, "train", method, features, "-o", model])
    options = ["--model", model] * bool(method)
    measured = measure_command([*PIFR, "evaluate", features, *options, "--format", "json", "-o", folder / "result.npz"])
    (cell,) = (cell for cell in json.loads(measured.answer)["cells"] if cell["column"] == "average")
    counted = Agreement(cell["total"] == probes, f"rank-1 {cell['value']:.1f} of {cell['total']:,}")
    size = f"{probes:,} probes x {gallery:,}, {WIDTH} values"
    return Row(f"`evaluate`, {method or 'cosine'}", size, measured, agreement=counted, most_bytes=MOST_BYTES)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for method in (None, "dpfd"):
            small, large = (evaluating(folder, probes, 10_000, method) for probes in (10_000, 100_000))
            yield from with_growth(small, large, 10)
        yield from with_growth(describing(folder, 20_000), describing(folder, 200_000), 10)
