"""Identification: each probe is ranked against the subjects of a gallery."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Ints, Texts
from pifr.chain.chain import Chain
from pifr.datasets.dataset import Dataset
from pifr.datasets.shuffling import shuffled
from pifr.errors import InputError, UnsuitedError, some_of
from pifr.features.lookup import FeatureLookup
from pifr.io.artifacts import Artifact, Writer, column_array
from pifr.metrics.identification import rank_credit, rank_probes, subject_scores
from pifr.parallel import parallel_map, row_blocks
from pifr.poses import is_frontal, natural_order
from pifr.protocol.schema import AVERAGE, Experiment
from pifr.tasks.leakage import CONTENT, among, shows_same_image, with_originals
from pifr.tasks.roles import ROLES, drawn_galleries, tables_by_role
from pifr.tasks.scoring import (
    BLOCK_ROWS,
    MAX_KEPT_SCORES,
    Comparisons,
    Outcome,
    Sides,
    beyond,
    describe,
    without_blanks,
)
from pifr.tasks.task import IMAGE_COLUMNS, KEY, Task, counted, lasting_names

_HELD_OUT_SHARE = 1 / 3
_BLOCK_SCORES = 6 << 20  # larger arrays come fresh from the system each time, a page fault for every page
_MOST_VALUES_NAMED = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Identification(Task):
    """With `draws`, (draws, subjects) rows of `gallery`, each draw is a gallery of its own.

    An attempt has the fields of `Ranking`. An outcome's `scores` are (attempts, `subjects`), where that fits.
    """

    kind = "identification"
    own_metrics = ("rank", "open-set")
    papers_metric = "rank-1"
    decimals = 1
    has_folds = False

    gallery: pd.DataFrame
    probes: pd.DataFrame
    draws: Ints | None = None

    @classmethod
    def check(cls, experiment: Experiment) -> None:
        if not (experiment.gallery and experiment.probe):
            raise InputError("identification needs a gallery and a probe")
        if experiment.draws and experiment.gallery_per:
            raise InputError("give either draws or gallery_per, but not both")
        if experiment.low_resolution:
            raise InputError("in identification, put low_resolution in the train, gallery or probe selection")

    @classmethod
    def resolve(cls, name: str, experiment: Experiment, datasets: Mapping[str, Dataset]) -> list[Self]:
        return [
            cls(
                name=name,
                number=number,
                experiment=experiment,
                train=train,
                gallery=gallery,
                probes=probes.assign(column=AVERAGE),
                draws=drawn_galleries(gallery, experiment),
            )
            for number, (train, gallery, probes) in enumerate(tables_by_role(name, experiment, datasets), 1)
        ]

    def development(self) -> Self:
        """Hold out a third of the training subjects, with one gallery image each."""
        counts = self.train["subject"].value_counts()
        subjects = shuffled(counts.index[counts > 1], "development")
        if len(subjects) < 4:
            raise UnsuitedError(
                f"tuning needs four training subjects with several images each, and there are {len(subjects)}"
            )
        is_held = self.train["subject"].isin(subjects[: max(2, round(len(subjects) * _HELD_OUT_SHARE))])
        held = self.train[is_held]
        frontal = pd.Series(is_frontal(column_array(held["pose"])), index=held.index)
        # Enrol what is most like the real gallery's images, such as those under the same light.
        likeness = frontal * 100
        for key, values in self.experiment.gallery[0].where.items():
            likeness += held[key].isin(values) if key in held else 0
        gallery = held.loc[likeness.groupby(held["subject"]).idxmax()]
        probes = held.drop(gallery.index)
        if not frontal[probes.index].all():
            probes = probes[~frontal[probes.index]]
        return replace(
            self.without_training(is_held.to_numpy()),
            gallery=gallery.reset_index(drop=True),
            probes=probes.assign(column=probes["pose"].replace("", AVERAGE)).reset_index(drop=True),
            draws=None,
        )

    @cached_property
    def tested(self) -> pd.DataFrame:
        both = pd.concat([self.gallery, self.probes.drop(columns="column")], ignore_index=True)
        return both.drop_duplicates([key for key in KEY if key in both]).fillna("")

    @property
    def cases(self) -> pd.DataFrame:
        return self.probes

    @property
    def usual_columns(self) -> list[str]:
        return ["pose"] * bool("pose" in self.probes and (self.probes["pose"] != "").any())

    @cached_property
    def subjects(self) -> Texts:
        return np.unique(column_array(self.gallery["subject"]))

    @cached_property
    def truth(self) -> Ints:
        """Each probe's place among the `subjects`, or -1."""
        return pd.Index(self.subjects).get_indexer(pd.Index(self.probes["subject"]))

    def with_cases(self, cases: pd.DataFrame) -> Self:
        return replace(self, probes=cases)

    def with_images(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        return replace(self, gallery=change(self.gallery), probes=change(self.probes))

    def values_of(self, column: str) -> pd.Series | None:
        return self.probes.get(column)

    def unlabelled(self, column: str) -> pd.DataFrame:
        return self.probes[self.probes["column"] == column]

    def refuse_unfair(self) -> None:
        for role, table in (("gallery", self.gallery), ("probe", self.probes)):
            if table.empty:
                raise InputError(f"there are no {role} images to test on")
        if len(self.subjects) < 2:
            raise InputError("the gallery holds one subject, so every probe would be right; it needs at least two")
        strangers = some_of(self.probes["subject"][self.truth < 0].unique())
        if (self.truth < 0).all():
            raise InputError(f"the gallery has no image of any probe's subject: {strangers}")
        if strangers and not self.experiment.open_set:
            raise InputError(
                f"the gallery has no image of the probe subjects {strangers}; if they are meant as unknown, "
                "use --open-set"
            )
        for (_, rendition), probes in self.probes.groupby(["dataset", "rendition"]):
            gallery = self.gallery[self.gallery["rendition"] == rendition]
            if self.draws is None:
                copies = probes[shows_same_image(probes, gallery)]
            else:  # a drawn image is no probe in its own draw, but its copy would be
                gallery = pd.concat([gallery, probes]).drop_duplicates("id")
                copies = gallery[np.any([gallery.duplicated(key) & (gallery[key] != "") for key in CONTENT], axis=0)]
            if len(copies):
                examples = with_originals(copies, gallery)
                raise InputError(f"{len(copies)} probes are gallery images, or copies of them: {examples}")

    def resembling(self, alike: Collection[tuple[str, str]]) -> Bools:
        known = {*self.gallery["id"].tolist(), *self.train["id"].tolist()}
        return among(self.probes["id"], {one for one, other in alike if other in known})

    def test(self, chain: Chain, cases: Ints, lookup: FeatureLookup) -> list[Outcome]:
        gallery = describe(chain, without_blanks(self.gallery, lookup), "gallery", lookup)
        probes = without_blanks(self.probes, lookup)
        owners = np.searchsorted(self.subjects, column_array(self.gallery["subject"]))
        in_gallery = pd.MultiIndex.from_frame(self.gallery[KEY]).get_indexer(pd.MultiIndex.from_frame(self.probes[KEY]))
        gallery_missed, gallery_blank = lookup.missed(self.gallery), lookup.blank(self.gallery)
        # A blank image stays only for a subject who has no other, as it would drag a mean down.
        usable = np.flatnonzero(~gallery_blank | (np.bincount(owners, ~gallery_blank)[owners] == 0))
        draws = [usable] if self.draws is None else list(self.draws)
        keeps_scores = len(draws) * len(self.probes) * len(self.subjects) <= MAX_KEPT_SCORES

        def score(block: slice) -> list[Outcome]:
            rows = cases[block]
            by_image = chain.compare(describe(chain, probes.iloc[rows], "probe", lookup), gallery)
            probe_missed, probe_blank = lookup.missed(self.probes.iloc[rows]), lookup.blank(self.probes.iloc[rows])
            if probe_blank.any() or gallery_blank.any():  # these match nobody, and their own subject least of all
                worst = -beyond(by_image) * (1 + (self.truth[rows, None] == owners))
                by_image = np.where(probe_blank[:, None] | gallery_blank, worst, by_image).astype(by_image.dtype)
            parts = []
            for draw, enrolled in enumerate(draws):
                tried = ~np.isin(in_gallery[rows], enrolled)
                chosen = (
                    by_image if len(enrolled) == len(gallery) and tried.all() else by_image[np.ix_(tried, enrolled)]
                )
                scores = subject_scores(chosen, owners[enrolled], self.experiment.combine)
                own = self.truth[rows[tried]]
                unenrolled = np.bincount(owners[enrolled], ~gallery_missed[enrolled]) == 0
                missed = probe_missed[tried] | (unenrolled[own] & (own >= 0))
                attempts = {"probe": rows[tried], "draw": draw, "missed": missed, **rank_probes(scores, own)._asdict()}
                parts.append(Outcome(pd.DataFrame(attempts), scores if keeps_scores else None))
            return parts

        blocks = row_blocks(len(cases), max(1, min(BLOCK_ROWS, _BLOCK_SCORES // len(gallery))))
        return [part for parts in parallel_map(score, blocks, "probes", remote=True) for part in parts]

    def tuning_figures(self, outcome: Outcome) -> tuple[float, float]:
        """Rank-1, and the mean reciprocal rank."""
        better, tied = outcome.attempts["better"].to_numpy(), outcome.attempts["tied"].to_numpy()
        return float(rank_credit(better, tied, 1).mean()), float(np.mean(1 / (1 + better + tied / 2)))

    def sides(self, outcome: Outcome) -> Sides:
        rows, enrolled = outcome.attempts["probe"].to_numpy(), np.arange(len(self.subjects))
        gallery = pd.DataFrame({"dataset": "", "id": self.subjects, "subject": self.subjects})
        images = pd.concat([gallery, self.probes[IMAGE_COLUMNS]], ignore_index=True)
        nearest = outcome.attempts["nearest"].to_numpy()
        return Sides(images, len(enrolled) + rows, nearest, {"mated": self.truth[rows] >= 0}, enrolled)

    def comparisons(self, outcome: Outcome) -> Comparisons | None:
        if outcome.scores is None:
            return None
        own, same = self.truth[outcome.attempts["probe"].to_numpy()], np.zeros(outcome.scores.shape, bool)
        same[own >= 0, own[own >= 0]] = True
        attempt = np.arange(len(same), dtype=np.int32).repeat(len(self.subjects))
        return Comparisons(outcome.scores.ravel(), same.ravel(), attempt)

    def roles(self) -> str:
        draws = None if self.draws is None else self.draws.tolist()
        return json.dumps([*(sorted(lasting_names(table)) for table in self.parts().values()), draws])

    def parts(self) -> dict[str, pd.DataFrame]:
        return dict(zip(ROLES, (self.train, self.gallery, self.probes), strict=True))

    def content(self) -> list[Any]:
        return [*super().content(), self.draws is not None and self.draws.tolist()]

    def description(self) -> str:
        subjects = counted(len(self.subjects), "subject")
        if self.draws is None:
            gallery = f"The gallery holds {counted(len(self.gallery), 'image')} of {subjects}{self._gallery_values()}"
        else:
            gallery = f"Each of {len(self.draws)} galleries holds {counted(self.draws.shape[1], 'image')} of {subjects}"
        probes = counted(len(self.probes), "probe")
        chance = f" Chance at rank 1 is {1 / len(self.subjects):.1%}." if len(self.subjects) else ""
        return f"{gallery}, for {probes}.{chance}"

    def notes(self) -> list[str]:
        notes = super().notes()
        if unknown := int((self.truth < 0).sum()):
            notes.append(f"{unknown} probes are of people outside the gallery; they count only as false alarms.")
        if self.draws is None and len(self.subjects) < len(self.gallery):
            notes.append(f"A subject with several gallery images gets the {self.experiment.combine} of their scores.")
        return notes

    def store(self, writer: Writer, prefix: str) -> None:
        self._store_images(writer, f"{prefix}.gallery", self.gallery)
        self._store_images(writer, f"{prefix}.probes", self.probes)

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        return cls(gallery=artifact.table(f"{prefix}.gallery"), probes=artifact.table(f"{prefix}.probes"))

    def _gallery_values(self) -> str:
        """The pose, light and so on of the gallery's images, where they share a few."""
        named = []
        for key in self.gallery.columns.difference([*KEY, *CONTENT, "subject", "split", "column"], sort=False):
            values = set(self.gallery[key].tolist())
            is_telling = key == "pose" or values != set(self.probes[key].tolist() if key in self.probes else ())
            if is_telling and "" not in values and len(values) <= min(_MOST_VALUES_NAMED, len(self.gallery) - 1):
                named.append(f"{key} {' or '.join(natural_order(values))}")
        return f" ({', '.join(named)})" if named else ""
