"""The gallery artifact: a model, the people enrolled with it, and what places its threshold for `unknown`."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Floats, Ints, Texts
from pifr.datasets.shuffling import shuffled
from pifr.errors import InputError, some_of
from pifr.features.lookup import FeatureLookup
from pifr.io import artifacts
from pifr.io.artifacts import column_array
from pifr.io.outputs import check_output
from pifr.metrics.identification import rank_probes, subject_scores
from pifr.parallel import parallel_map, row_blocks
from pifr.recognition.thresholds import stranger_threshold
from pifr.runner.model import Model
from pifr.tasks.leakage import shows_same_image
from pifr.tasks.scoring import describe

logger = logging.getLogger(__name__)

MAX_HELD_OUT = 2000
_BLOCK_ROWS = 1024
_BLOCK_SCORES = 32 << 20
_MOST_SEARCHES = 200  # for a row's highest score; more take longer than sorting it


@dataclass(frozen=True)
class Described:
    """Images' ids, subjects and digests, and the rows that the model's scorer compares."""

    samples: pd.DataFrame
    rows: Floats

    @classmethod
    def of(cls, model: Model, source: FeatureLookup, samples: pd.DataFrame, role: str) -> Self:
        table = samples[["id", "subject"]].assign(digest=source.digests(samples))
        return cls(table, describe(model.only_fit.chain, samples, role, source))

    def last(self, count: int) -> Self:
        start = max(len(self.rows) - count, 0)
        return replace(self, samples=self.samples.iloc[start:], rows=self.rows[start:])

    def joined(self, other: Self) -> Self:
        """Each image once. An image that comes again under another subject is an error."""
        if not len(other.rows):
            return self
        samples = pd.concat([self.samples, other.samples], ignore_index=True)
        image = samples["digest"].where(samples["digest"] != "", samples["id"])
        if (torn := samples.groupby(image)["subject"].transform("nunique") > 1).any():
            claims = samples.loc[torn, "id"] + " as " + samples.loc[torn, "subject"]
            raise InputError(f"the same image is listed under several subjects: {some_of(claims)}")
        kept = ~image.duplicated().to_numpy()
        rows = np.concatenate([self.rows, other.rows]) if len(self.rows) else other.rows
        return replace(self, samples=samples[kept].reset_index(drop=True), rows=rows[kept])


@dataclass(frozen=True)
class Match:
    """`subject` is None for unknown. `candidates` are the best subjects with their scores, whatever the threshold."""

    image: str
    subject: str | None
    candidates: list[tuple[str, float]]
    face_found: bool
    faces_seen: int | None = None  # in the photograph, where a detector counted them


@dataclass(frozen=True)
class Gallery:
    """`held_out` are images that the model never saw, described as probes."""

    model: Model
    enrolled: Described
    held_out: Described

    @cached_property
    def subjects(self) -> Texts:
        return np.unique(column_array(self.enrolled.samples["subject"]))

    @cached_property
    def _by_subject(self) -> tuple[Floats, Ints]:
        """The enrolled rows in the order of their subjects, and each one's subject number."""
        owners = np.searchsorted(self.subjects, column_array(self.enrolled.samples["subject"]))
        order = np.argsort(owners, kind="stable")
        return self.enrolled.rows[order], owners[order]

    @classmethod
    def of(cls, model: Model, source: FeatureLookup, samples: pd.DataFrame) -> Self:
        """Enrol these samples. They also serve as held-out images, where the model never saw them."""
        model.refuse_other_features(source)
        if (missed := source.missed(samples)).any():
            logger.warning(
                "no face was found in %s; the centre of each such image is enrolled instead",
                some_of(samples["id"][missed]),
            )
        enrolled = Described.of(model, source, samples, "gallery")
        nobody = enrolled.last(0)
        return cls(model, nobody.joined(enrolled), nobody).with_held_out(source, samples)

    def with_held_out(self, source: FeatureLookup, samples: pd.DataFrame) -> Self:
        self.model.refuse_other_features(source)
        seen = shows_same_image(samples.assign(digest=source.digests(samples)), self.model.only_fit.trained)
        unseen = samples[~seen & ~source.missed(samples)]
        unseen = unseen[unseen["id"].isin(shuffled(unseen["id"].tolist())[:MAX_HELD_OUT])]
        if unseen.empty:
            return self
        return replace(
            self, held_out=self.held_out.joined(Described.of(self.model, source, unseen, "probe")).last(MAX_HELD_OUT)
        )

    def joined(self, other: Self) -> Self:
        held_out = self.held_out.joined(other.held_out).last(MAX_HELD_OUT)
        return replace(self, enrolled=self.enrolled.joined(other.enrolled), held_out=held_out)

    def threshold(self, false_alarms: float) -> tuple[float, str]:
        """The score that about this share of unknown people pass, and what can be promised of it.

        To set it, each held-out image is matched against everyone except its own subject.
        """
        samples = self.held_out.samples
        usable = ~samples["subject"].isin(self.subjects).to_numpy() | (len(self.subjects) > 1)
        new_people = usable & ~samples["subject"].isin(self.model.only_fit.trained["subject"]).to_numpy()
        rows = np.flatnonzero(new_people if new_people.any() else usable)
        if not len(rows):
            raise InputError(
                "the gallery has no held-out image to set a threshold by; enroll with --held-out, or give --threshold"
            )
        names = pd.Index(samples["subject"].iloc[rows])
        truth = pd.Index(self.subjects).get_indexer(names)
        owners = np.where(truth < 0, len(self.subjects) + names.factorize()[0], truth)

        def best_impostors(block: slice) -> Floats:
            return rank_probes(self._scores(self.held_out.rows[rows[block]]), truth[block]).impostor

        best = np.concatenate(list(parallel_map(best_impostors, row_blocks(len(rows), self._block_rows))))
        score, bound = stranger_threshold(best, owners, len(self.subjects), false_alarms)
        evidence = f"{len(best)} held-out images of {names.nunique()} people"
        if not new_people.any():
            return score, (
                f"it rests on {evidence} whom the model was trained on, so the share of strangers who pass it "
                "cannot be told; enroll with --held-out images of other people"
            )
        return score, (
            f"at most about {math.ceil(1000 * bound) / 1000:.1%} of strangers pass it (95% confidence), judging by "
            f"{evidence} outside the training set"
            + "; for a tighter bound, enroll with more people in --held-out"
            * (bound > 2 * false_alarms)
        )

    def match(self, source: FeatureLookup, samples: pd.DataFrame, threshold: float, top: int) -> list[Match]:
        self.model.refuse_other_features(source)
        subjects = self.subjects.tolist()

        def best_of(rows: slice) -> list[Match]:
            block = samples.iloc[rows]
            scores = self._scores(describe(self.model.only_fit.chain, block, "probe", source))
            places, best = _best(scores, top)
            matches = []
            for image, own, values, missed in zip(
                block["id"].tolist(), places.tolist(), best.tolist(), source.missed(block).tolist(), strict=True
            ):
                candidates = [(subjects[place], value) for place, value in zip(own, values, strict=True)]
                known = not missed and values[0] > threshold
                matches.append(Match(image, candidates[0][0] if known else None, candidates, not missed))
            return matches

        return [
            match
            for matches in parallel_map(best_of, row_blocks(len(samples), self._block_rows), "images")
            for match in matches
        ]

    def save(self, path: str | Path) -> None:
        check_output(Path(path), "gallery")
        with artifacts.writing(Path(path), "gallery") as writer:
            self.model.store(writer)
            writer.metadata |= {"enrolled_images": len(self.enrolled.samples), "enrolled_subjects": len(self.subjects)}
            for name in ("enrolled", "held_out"):
                writer.add_table(f"{name}.samples", getattr(self, name).samples)
                writer.add(f"{name}.rows", getattr(self, name).rows)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        artifact = artifacts.read(Path(path), "gallery")
        artifact.arrays.read_into_memory()  # an extended gallery replaces its file, which Windows refuses while mapped
        return cls.restore(artifact)

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        parts = (
            Described(artifact.table(f"{name}.samples"), artifact[f"{name}.rows"]) for name in ("enrolled", "held_out")
        )
        return cls(Model.restore(artifact), *parts)

    @property
    def _block_rows(self) -> int:
        return max(1, min(_BLOCK_ROWS, _BLOCK_SCORES // len(self.enrolled.rows)))

    def _scores(self, probes: Floats) -> Floats:
        rows, owners = self._by_subject
        return subject_scores(self.model.only_fit.chain.compare(probes, rows), owners)


def _best(scores: Floats, count: int) -> tuple[Ints, Floats]:
    """The places and values of each row's highest scores, best first, and of equal ones the earlier.

    For the usual few, this is 18 times as fast as `np.argpartition`, which would take longer than the scoring itself.
    """
    if count > min(_MOST_SEARCHES, scores.shape[1]):
        places = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    else:
        places = np.empty((len(scores), count), int)
        for rows in row_blocks(len(scores), 16):  # which stay in the processor's cache from one search to the next
            left = scores[rows].copy()
            for rank in range(count):
                places[rows, rank] = left.argmax(axis=1)
                left[np.arange(len(left)), places[rows, rank]] = -np.inf
    return places, np.take_along_axis(scores, places, axis=1)
