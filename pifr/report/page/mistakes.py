"""A row's worst errors, and their images."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from pifr.datasets.registry import DATASETS, open_dataset
from pifr.errors import InputError
from pifr.images import decode, read_file
from pifr.io.pack_files import PACK_SUFFIXES, read_pack
from pifr.metrics.verification import best_threshold
from pifr.results.attempts import experiment_of
from pifr.results.result import Result
from pifr.tasks.identification import Identification
from pifr.tasks.pair_test import PairTest
from pifr.tasks.scoring import Outcome
from pifr.tasks.search_test import SearchTest
from pifr.tasks.task import Task
from pifr.tasks.verification import Verification

_THUMBNAIL_SIDE = 192
_TRIED = ("Probe", "First", "Second")
_NO_FACE = " No face was found."


class Shown(NamedTuple):
    role: str
    subject: str
    dataset: str
    id: str


class Mistake(NamedTuple):
    """`margin` is how far the score lies on the wrong side."""

    verdict: str
    images: list[Shown]
    margin: float


def worst_mistakes(result: Result, row_id: str, count: int) -> list[Mistake]:
    """Of each experiment, since their scores have different scales. One that recurs in several splits is shown once."""
    worst: dict[str, dict[object, Mistake]] = {}
    found = [
        (name if result.summary.is_benchmark else experiment_of(name), mistake)
        for name, task, outcome in result.parts(row_id)
        for mistake in _mistakes(task, outcome, count)
    ]
    for experiment, mistake in sorted(found, key=lambda entry: -entry[1].margin):
        tried = tuple(shown for shown in mistake.images if shown.role in _TRIED)
        worst.setdefault(experiment, {}).setdefault(tried, mistake)
    return [mistake for own in worst.values() for mistake in list(own.values())[:count]]


@dataclass
class Thumbnails:
    """Small JPEGs of a result's images, from its `recorded` roots unless the user has `given` others."""

    recorded: Mapping[str, str]
    given: Mapping[str, Path]
    _roots: dict[str, Path] = field(default_factory=dict)
    _packs: dict[Path, list[bytes]] = field(default_factory=dict)

    def path(self, shown: Shown) -> Path:
        if shown.dataset not in self._roots:
            self._roots[shown.dataset] = self._root(shown)
        root = self._roots[shown.dataset]
        return root if root.suffix.lower() in PACK_SUFFIXES and not root.is_dir() else root / shown.id

    def jpeg(self, shown: Shown) -> bytes:
        if not (path := self.path(shown)).is_file():
            raise InputError(f"--errors needs the image {path}; name its dataset with --data {shown.dataset}=FOLDER")
        image = Image.fromarray(decode(self._content(shown, path), path, colour=True))
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        stream = io.BytesIO()
        image.save(stream, "JPEG", quality=85)
        return stream.getvalue()

    def _content(self, shown: Shown, path: Path) -> bytes:
        """In a pack, an image's id is its place."""
        if path != self._roots[shown.dataset]:
            return read_file(path)
        if path not in self._packs:
            self._packs[path] = read_pack(path)[0]
        if not (shown.id.isdecimal() and int(shown.id) < len(self._packs[path])):
            raise InputError(f"{path} has no image {shown.id}, so it is not the pack that {shown.dataset} was")
        return self._packs[path][int(shown.id)]

    def _root(self, shown: Shown) -> Path:
        root = self.given.get(shown.dataset)
        if root is None:
            return Path(self.recorded.get(shown.dataset, shown.dataset))
        if root.suffix.lower() in PACK_SUFFIXES:
            return root
        if shown.dataset in DATASETS and not (root / shown.id).is_file():
            return open_dataset(shown.dataset, root).root  # a known dataset may lie in a folder further down
        return root.parent if root.is_file() else root


@singledispatch
def _mistakes(task: Task, outcome: Outcome, count: int) -> list[Mistake]:
    """A trial's worst."""
    raise NotImplementedError


@_mistakes.register
def _misidentified(task: Identification, outcome: Outcome, count: int) -> list[Mistake]:
    """By how far another subject outscored the probe's own."""
    attempts = task.attempts(outcome)
    wrong = attempts[attempts["mated"] & (attempts["better"] + attempts["tied"] > 0)]
    worst = wrong.iloc[np.argsort((wrong["genuine"] - wrong["impostor"]).to_numpy(), kind="stable")]
    mistakes = []
    for probe in worst.drop_duplicates(["dataset", "id"]).head(count).to_dict("records"):
        gallery = task.gallery.iloc[np.argsort((task.gallery["id"] == probe["id"]).to_numpy(), kind="stable")]
        rank = f"{probe['better'] + 1}" + f" to {probe['better'] + probe['tied'] + 1}, tied" * bool(probe["tied"])
        verdict = f"Rank {rank}: its own subject scored {probe['genuine']:.4g}, and the other {probe['impostor']:.4g}."
        images = [
            Shown("Probe", probe["subject"], probe["dataset"], probe["id"]),
            _enrolled("Taken for", probe["other"], gallery),
            _enrolled("Its own", probe["subject"], gallery),
        ]
        mistakes.append(Mistake(verdict + _NO_FACE * probe["missed"], images, probe["impostor"] - probe["genuine"]))
    return mistakes


def _enrolled(role: str, subject: str, gallery: pd.DataFrame) -> Shown:
    """A result keeps one score for each subject, so it does not tell which of their images gave it."""
    own = gallery[gallery["subject"] == subject]
    return Shown(role + f" (1 of {len(own)})" * (len(own) > 1), subject, own["dataset"].iloc[0], own["id"].iloc[0])


@_mistakes.register
def _misjudged(task: Verification, outcome: Outcome, count: int) -> list[Mistake]:
    """By how far a pair's score lies on the wrong side of its fold's threshold, or with none of the best one."""
    images, second, first, truth, _ = task.sides(outcome)
    scores, same = outcome.attempts["score"].to_numpy(), truth["same"]
    if "accepted" in outcome.attempts:
        threshold, accepted = outcome.facts["threshold"], outcome.attempts["accepted"].to_numpy()
    else:
        accepted = scores > (threshold := best_threshold(scores[same], scores[~same]))
    margins = pd.Series(np.abs(scores - threshold))[accepted != same].nlargest(count)
    return [
        Mistake(
            f"False {'reject' if same[pair] else 'accept'}: the score is {scores[pair]:.4g}, and the "
            f"{'' if 'accepted' in outcome.attempts else 'best '}threshold {threshold:.4g}."
            + _NO_FACE
            * bool(outcome.attempts["missed"].iloc[pair]),
            [
                Shown(role, *images[["subject", "dataset", "id"]].iloc[side[pair]])
                for role, side in (("First", first), ("Second", second))
            ],
            margin,
        )
        for pair, margin in zip(margins.index, margins, strict=True)
    ]


@_mistakes.register
def _misjudged_in_set(task: PairTest, outcome: Outcome, count: int) -> list[Mistake]:
    """By how far a pair's cosine lies on the wrong side of the threshold that its figure was measured at."""
    scores, same, thresholds = outcome.attempts["score"].to_numpy(), task.pairs["same"], task.thresholds(outcome)
    margins, mistakes = np.where(same, thresholds - scores, scores - thresholds), []
    for pair in pd.Series(margins)[margins > 0].nlargest(count).index:
        first, second = (task.images.iloc[task.pairs[side][pair]] for side in ("first", "second"))
        yaws = f" The yaws are {first['yaw']:.0f} and {second['yaw']:.0f} degrees." if task.has_yaws else ""
        verdict = (
            f"{task.name}: a false {'reject' if same[pair] else 'accept'}. The cosine is {scores[pair]:.3f}, and the "
            f"threshold {thresholds[pair]:.3f}.{yaws}" + _NO_FACE * bool(outcome.attempts["missed"][pair])
        )
        mistakes.append(Mistake(verdict, [_shown("First", first), _shown("Second", second)], margins[pair]))
    return mistakes


@_mistakes.register
def _misidentified_in_set(task: SearchTest, outcome: Outcome, count: int) -> list[Mistake]:
    attempts = outcome.attempts.assign(margin=outcome.attempts["impostor"] - outcome.attempts["genuine"])
    wrong = attempts[(attempts["mate"] >= 0) & (attempts["better"] + attempts["tied"] > 0)]
    return [
        Mistake(
            f"{task.name}: rank {min(probe['better'] + 1, len(task.gallery)):,}. Its own subject's cosine is "
            f"{probe['genuine']:.3f}, and the other's {probe['impostor']:.3f}." + _NO_FACE * probe["missed"],
            [
                _shown("Probe", task.probes.iloc[probe["probe"]]),
                _shown("Taken for", task.gallery.iloc[probe["nearest"]]),
                _shown("Its own", task.gallery.iloc[probe["mate"]]),
            ],
            probe["margin"],
        )
        for probe in wrong.nlargest(count, "margin").to_dict("records")
    ]


def _shown(role: str, image: pd.Series) -> Shown:
    return Shown(role, image["subject"], image["dataset"], image["id"])
