import numpy as np
import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError

NAMES = [f"P_{person}_{number}.jpg" for person in range(20) for number in (1, 2)]
MATCHED = [f"{name} {place // 4 + 1}" for place, name in enumerate(NAMES)]
MISMATCHED = [f"P_{person ^ side}_1.jpg 0" for person in range(20) for side in (0, 1)]


def files(title, lines, folder="images"):
    return *(f"{folder}/{name}" for name in NAMES), {f"pairs_{title}.txt": "\n".join(lines)}


@pytest.mark.parametrize("title", ["CPLFW", "CALFW"])
def test_every_fold_takes_a_run_of_each_kind(tree, title):
    root = tree(*files(title, MATCHED + MISMATCHED, "both/both/images"))
    dataset = open_dataset(title.lower(), root / "both/both/images")
    assert dataset.name == title.lower()
    assert dataset.pairs.groupby(["fold", "same"]).size().tolist() == [2] * 20
    assert dataset.pairs[dataset.pairs["fold"] == "10"]["first"].tolist() == ["P_18_1.jpg", "P_19_1.jpg"] * 2
    assert dataset.samples.set_index("id").loc["P_19_2.jpg"].tolist() == ["P_19", "", "10"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (MATCHED + MISMATCHED[:-2], "20 matched and 19 mismatched"),
        (MATCHED + MISMATCHED[:-1], "line 79: the last pair"),
        (MATCHED[1:] + MISMATCHED[1:], "line 40: .* disagrees"),
        (["Nobody_1.jpg 1", "Nobody_2.jpg 1"], "line 1: image 1 of Nobody is listed"),
    ],
)
def test_damaged_lists(tree, lines, message):
    with pytest.raises(InputError, match=message):
        open_dataset("cplfw", tree(*files("CPLFW", lines)))


def test_plain_and_aligned_images_together_are_ambiguous(tree):
    with pytest.raises(InputError, match=r"several copies of CPLFW \(aligned images, images\)"):
        open_dataset("cplfw", tree(*files("CPLFW", []), *files("CPLFW", [], "aligned images")))


SPY = """
from pathlib import Path
from pifr.api import Step

class Spy(Step):
    def fit(self, features, subjects):
        with Path(__file__).with_suffix(".log").open("a") as log:
            log.write(f"{'P_10' in subjects}\\n")
        return self

    def transform(self, features):
        return features
"""


@pytest.mark.parametrize("name", ["cplfw", "calfw"])
def test_a_person_in_two_folds_is_trained_on_for_neither(pifr, tree, tmp_path, name):
    root = tree(*files(name.upper(), [*MATCHED, "P_0_1.jpg 0", "P_10_2.jpg 0", *MISMATCHED[2:]]), {"spy.py": SPY})
    for path in root.glob("images/*"):
        path.write_text(path.name)
    np.savez(tmp_path / "f.npz", ids=NAMES, features=np.random.default_rng(0).normal(size=(40, 8)))
    flags = ["--data", f"{name}={root}", "--features", f"f={tmp_path / 'f.npz'}", "-j", "1"]
    pifr("reproduce", name, *flags, "--method", f"f+{root / 'spy.py'}:Spy")
    assert sorted((root / "spy.log").read_text().split()) == ["False"] * 2 + ["True"] * 8
