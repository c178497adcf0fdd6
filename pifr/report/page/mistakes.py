"""A row's worst errors, and their images."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from pifr.datasets.registry import DATASETS, open_dataset
from pifr.errors import InputError
from pifr.experiment.result import Result
from pifr.images import load_image

_THUMBNAIL_SIDE = 192


class Shown(NamedTuple):
    role: str
    subject: str
    dataset: str
    id: str


class Mistake(NamedTuple):
    verdict: str
    images: list[Shown]


def worst_mistakes(result: Result, row_id: str, count: int) -> list[Mistake]:
    find = _misidentified if result.summary.task == "identification" else _misjudged
    return find(result, row_id, count)


@dataclass
class Thumbnails:
    """Small JPEGs of a result's images, from its `recorded` roots unless the user has `given` others."""

    recorded: Mapping[str, str]
    given: Mapping[str, Path]
    _roots: dict[str, Path] = field(default_factory=dict)

    def jpeg(self, shown: Shown) -> bytes:
        if shown.dataset not in self._roots:
            self._roots[shown.dataset] = self._root(shown)
        path = self._roots[shown.dataset] / shown.id
        if not path.is_file():
            raise InputError(f"--errors needs the image {path}; name its dataset with --data {shown.dataset}=FOLDER")
        image = Image.fromarray(load_image(path, colour=True))
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        stream = io.BytesIO()
        image.save(stream, "JPEG", quality=85)
        return stream.getvalue()

    def _root(self, shown: Shown) -> Path:
        root = self.given.get(shown.dataset)
        if root is None:
            return Path(self.recorded.get(shown.dataset, shown.dataset))
        if shown.dataset in DATASETS and not (root / shown.id).is_file():
            return open_dataset(shown.dataset, root).root  # a known dataset may lie in a folder further down
        return root.parent if root.is_file() else root


def _misidentified(result: Result, row_id: str, count: int) -> list[Mistake]:
    """By how far another subject outscored the probe's own. A probe that fails in several draws is shown once."""
    attempts = result.attempts(row_id)
    wrong = attempts[attempts["mated"] & (attempts["better"] + attempts["tied"] > 0)]
    worst = wrong.iloc[np.argsort((wrong["genuine"] - wrong["impostor"]).to_numpy(), kind="stable")]
    mistakes = []
    for probe in worst.drop_duplicates(["dataset", "id"]).head(count).to_dict("records"):
        gallery = result.trials[probe["trial"]].gallery
        gallery = gallery.iloc[np.argsort((gallery["id"] == probe["id"]).to_numpy(), kind="stable")]
        rank = f"{probe['better'] + 1}" + f" to {probe['better'] + probe['tied'] + 1}, tied" * bool(probe["tied"])
        verdict = f"Rank {rank}: its own subject scored {probe['genuine']:.4g}, and the other {probe['impostor']:.4g}."
        images = [
            Shown("Probe", probe["subject"], probe["dataset"], probe["id"]),
            _enrolled("Taken for", probe["other"], gallery),
            _enrolled("Its own", probe["subject"], gallery),
        ]
        mistakes.append(Mistake(verdict + " No face was found." * probe["missed"], images))
    return mistakes


def _enrolled(role: str, subject: str, gallery: pd.DataFrame) -> Shown:
    """A result keeps one score for each subject, so it does not tell which of their images gave it."""
    own = gallery[gallery["subject"] == subject]
    return Shown(role + f" (1 of {len(own)})" * (len(own) > 1), subject, own["dataset"].iloc[0], own["id"].iloc[0])


def _misjudged(result: Result, row_id: str, count: int) -> list[Mistake]:
    """By how far a pair's score lies on the wrong side of its own fold's threshold."""
    attempts = result.attempts(row_id)
    thresholds = attempts["trial"].map({name: outcome.facts["threshold"] for name, _, outcome in result.parts(row_id)})
    attempts = attempts.assign(threshold=thresholds, margin=(attempts["score"] - thresholds).abs())
    wrong = attempts[attempts["accepted"] != attempts["same"]]
    return [
        Mistake(
            f"False {'reject' if pair['same'] else 'accept'}: the score is {pair['score']:.4g}, and the threshold "
            f"{pair['threshold']:.4g}." + " No face was found." * pair["missed"],
            [
                Shown("First", pair["other"], pair["dataset"], pair["other_id"]),
                Shown("Second", pair["subject"], pair["dataset"], pair["id"]),
            ],
        )
        for pair in wrong.nlargest(count, "margin").to_dict("records")
    ]
