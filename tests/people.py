"""A small, made-up set of people that tests can bend, and the files in which a user would bring it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pifr.chain.chain import Chain
from pifr.datasets.dataset import Dataset
from pifr.datasets.own.paired import with_pairs
from pifr.features.recipe import Recipe
from pifr.features.stage import complete
from pifr.io import artifacts
from pifr.numerics.face_template import SHAPE, as_points, projection

FRAME = (6, 8)
WIDTH = FRAME[0] * FRAME[1]
TRAINERS, TESTERS = 9, 8
TRAIN, TEST, EVERYONE = "split == 'train'", "split != 'train'", "who >= 0"
TESTED_FOLD = 4  # it holds the testers; the trainers make up the other three
QUICK = {"rfsme": ["--param", "encoders=2", "--param", "outputs=50"]}


def tunable(method):
    """Steps that end in the method, and a grid for them: its own first setting as it is, or else a PCA's size."""
    settings = {key: value for key, value in Chain([{"step": method}]).specs[0].items() if value is not None}
    key = next((key for key in settings if key != "step"), None)
    return (
        ([method], {f"{method}.{key}": [settings[key]]}) if key else (["pca", method], {"pca.components": [4, 9, 20]})
    )


def face_points(yaw, frame):
    """(n, 68, 2): the template, turned by each yaw, in the middle of a frame."""
    return as_points(projection(np.asarray(yaw, float)) @ SHAPE.T) * frame[1] / 200 + np.array(frame) / 2


@dataclass(frozen=True)
class People:
    """`samples` has a manifest's columns, and the numbers `who`, `yaw` and `light` to pick rows by."""

    samples: pd.DataFrame
    features: np.ndarray

    @classmethod
    def make(cls, identity=0.0):
        """Everyone in three poses under two lights. With no share of `identity`, no honest figure beats chance."""
        grid = pd.MultiIndex.from_product([range(TRAINERS + TESTERS), (0, -30, 30), (0, 1)])
        samples = grid.to_frame(index=False, name=["who", "yaw", "light"])
        enrolled = (samples["yaw"] == 0) & (samples["light"] == 0)
        samples = samples.assign(
            path=[f"{number:03}.png" for number in range(len(samples))],
            subject=[f"s{who:02}" for who in samples["who"]],
            pose=samples["yaw"].astype(str),
            split=np.select([samples["who"] < TRAINERS, enrolled], ["train", "gallery"], "probe"),
        )
        rng = np.random.default_rng(0)
        own = rng.random((TRAINERS + TESTERS, WIDTH))[samples["who"]]
        return cls(samples, identity * own + (1 - identity) * rng.random((len(samples), WIDTH)))

    def rows(self, query):
        return self.samples.eval(query).to_numpy()

    def without(self, query):
        kept = ~self.rows(query)
        return People(self.samples[kept], self.features[kept])

    def labelled(self, query=EVERYONE, **columns):
        changed = {key: self.samples[key].mask(self.rows(query), values) for key, values in columns.items()}
        return replace(self, samples=self.samples.assign(**changed))

    def valued(self, values, query=EVERYONE):
        return replace(self, features=np.where(self.rows(query)[:, None], values, self.features))

    def write_sources(self, folder, paired=False):
        """Write a manifest and embeddings with no images behind them, and return `run`'s arguments for those."""
        self.samples[["path", "subject", "pose", "split", "light"]].to_csv(folder / "manifest.csv", index=False)
        np.savez(folder / "given.npz", ids=self.samples["path"].tolist(), features=self.features)
        pairs = ["--pairs", self._write_pairs(folder)] if paired else []
        return [folder / "manifest.csv", "--features", f"e={folder / 'given.npz'}", *pairs]

    def write_features(self, folder, paired=False):
        """Write a features file of pixels with landmarks, which gives every method what it needs."""
        samples = self.samples[["path", "subject", "pose", "split"]].rename(columns={"path": "id"})
        dataset = Dataset("people", folder, samples.reset_index(drop=True))
        yaw = self.samples["yaw"].to_numpy()
        with artifacts.writing(folder / "features.npz", "features") as writer:
            (with_pairs(dataset, self._write_pairs(folder)) if paired else dataset).store(writer)
            for name, values in {"features": self.features, "yaw": yaw, "points": face_points(yaw, FRAME)}.items():
                writer.add(name, values.astype(np.float32))
            writer.add("digests", np.full(len(samples), ""))
            writer.add("missed", np.zeros(len(samples), bool))
            writer.metadata |= {
                "recipe": complete(Recipe(extractor="pixels", size=FRAME), has_landmarks=True).model_dump(mode="json"),
                "block_shape": (1, self.features.shape[1]),
                "inputs": {"landmarks": ""},
            }
        return folder / "features.npz"

    def _write_pairs(self, folder):
        """Each image that can be paired with another of its subject's is, and then with a stranger's."""
        pairs = []
        for fold, members in self.samples.groupby(np.minimum(self.samples["who"] // 3 + 1, TESTED_FOLD)):
            albums = members.groupby("subject")["path"].agg(list).tolist()
            for number, album in enumerate(albums):
                for place, path in enumerate(album if len(album) > 1 and len(albums) > 1 else []):
                    for same, other in ((1, album), (0, albums[number - 1])):
                        pairs.append((path, other[(place + len(album) // 2) % len(other)], same, fold))
        pd.DataFrame(pairs, columns=["first", "second", "same", "fold"]).to_csv(folder / "pairs.csv", index=False)
        return folder / "pairs.csv"


def write_two_experiments(folder):
    """A protocol whose row `e` is tested in the experiments `left` and `front`."""
    People.make(identity=0.35).write_sources(folder)
    experiments = "".join(
        f"""[experiments.{name}]
dataset = "people"
column = "{name}"
gallery = [{{ where = {{ split = "gallery" }} }}]
probe = [{{ where = {{ split = "probe", pose = {pose} }} }}]
"""
        for name, pose in (("left", -30), ("front", 0))
    )
    start = 'title = "Two"\nembeddings.e = "given.npz"\ndata.people.source = "manifest.csv"\nrows.e.features = "e"\n'
    (folder / "two.toml").write_text(start + experiments)
    return folder / "two.toml"
