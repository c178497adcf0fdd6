"""No option is dead: each of these changes what its command writes or prints."""

import pandas as pd
import pytest

from pifr.io import npz

QUICK = {"train-dpfd": [], "train-rfsme": ["--encoders", 1, "--outputs", 60]}


def arrays(path):
    return {name: array.tobytes() for name, array in npz.Arrays(path).items() if name != "metadata"}


@pytest.fixture
def made(pifr, tmp_path):
    def make(*arguments):
        pifr(*arguments, "-o", tmp_path / "made.npz")
        return arrays(tmp_path / "made.npz")

    return make


@pytest.mark.parametrize(
    "line",
    [
        "train-dpfd --subspaces 16",
        "train-dpfd --regions 2",
        "train-dpfd --pfd",
        "train-rfsme --hidden 3",
        "train-rfsme --penalty l2",
        "train-rfsme --lambda 0.00005",
        "train-rfsme --param gain=1.5",
    ],
)
def test_training_options(made, head_features, line):
    command, *option = line.split()
    usual = [command, head_features, *QUICK[command]]
    assert made(*usual, *option) != made(*usual)


def test_frontal_targets(made, head_features):
    usual = ["train-rfsme", head_features, "--encoders", 1, "--iterations", 2]
    assert made(*usual, "--target", "frontal") != made(*usual, "--target", "random")


@pytest.mark.parametrize("option", ["--crop 40x50", "--mirror", "--yaw"])
def test_frame_options(made, heads, option):
    usual = ["features", heads, "--dataset", "heads", "--extractor", "pixels", "--frame", "centre"]
    crop = [] if "--crop" in option else ["--crop", "60x60"]
    assert made(*usual, *crop, *option.split()) != made(*usual, "--crop", "60x60")


@pytest.mark.parametrize("option", ["--split-seed 5", "--train-share 0.25"])
def test_split_options(cells, heads, tmp_path, option):
    samples = pd.read_csv(heads / "manifest.csv", dtype=str).drop(columns="split")
    samples.assign(path=f"{heads}/" + samples["path"]).to_csv(tmp_path / "unsplit.csv", index=False)
    usual = ["run", tmp_path / "unsplit.csv", "--extractor", "pixels", "--method", "cosine", "--split-file"]
    assert cells(*usual, tmp_path / "a.csv", *option.split()) != cells(*usual, tmp_path / "b.csv")


def test_matching_options(pifr, head_features, tmp_path):
    pifr("train", "lda", head_features, "-o", tmp_path / "lda.npz")
    pifr("enroll", head_features, "--model", tmp_path / "lda.npz", "-o", tmp_path / "gallery.npz")
    usual = ["match", head_features, "--gallery", tmp_path / "gallery.npz"]
    options = [["--threshold", -9], ["--threshold", -9, "--top", 1], ["--threshold", 9]]
    assert len({pifr(*usual, *option).stdout for option in options}) == len(options)
