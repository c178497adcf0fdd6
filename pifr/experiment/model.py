"""The model artifact: a row's fitted chains, the features that they expect, and the samples that trained them."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from pifr import artifacts
from pifr.arrays import Array
from pifr.errors import InputError
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.protocol import Selection
from pifr.experiment.scoring import Fit, describe
from pifr.experiment.selection import select
from pifr.features.recipe import Recipe
from pifr.methods.chain import Chain
from pifr.methods.registry import METHODS, source_hash

logger = logging.getLogger(__name__)

_PLAIN_FIELDS = ("method", "row_id", "protocol", "overrides", "seed", "inputs")


class _Step(BaseModel, extra="allow", defer_build=True):
    step: str


class _FitFacts(BaseModel, defer_build=True):
    experiment: str
    split: int
    column: str | None
    steps: list[_Step] = Field(min_length=1)
    threshold: float | None = Field(allow_inf_nan=False)
    chosen: dict[str, Any]
    images: int


class _Facts(BaseModel, defer_build=True):
    method: str
    row_id: str
    protocol: str
    overrides: dict[str, Any]
    seed: int
    inputs: dict[str, str]
    recipe: Recipe
    block_shape: tuple[PositiveInt, PositiveInt]
    plugins: dict[str, str | None]
    fits: list[_FitFacts] = Field(min_length=1)


@dataclass
class Model:
    """`method` is the step that it is named for. A protocol with several splits gives several `fits`."""

    method: str
    row_id: str
    protocol: str
    overrides: dict[str, Any]
    recipe: Recipe
    block_shape: tuple[int, int]
    seed: int
    inputs: dict[str, str]
    fits: list[Fit]
    unlisted_in: Path | None = field(default=None, compare=False)  # its file, if that does not list its contents

    @property
    def only_fit(self) -> Fit:
        if len(self.fits) > 1:
            raise InputError(
                f"this model holds {len(self.fits)} fits, and one is needed; train it with --split or --column"
            )
        return self.fits[0]

    def is_same_as(self, other: Self) -> bool:
        chains = self.only_fit.chain, other.only_fit.chain
        if self.recipe != other.recipe or chains[0].specs != chains[1].specs:
            return False
        states = ([array for link in chain.links for _, array in sorted(link.state().items())] for chain in chains)
        return all(map(np.array_equal, *states))

    def refuse_other_features(self, source: FeatureSource) -> None:
        if differences := source.differences(self.recipe, self.block_shape):
            raise InputError(
                f"{source.sets[0].path} was not made as the model's features were ({'; '.join(differences)})"
            )
        if self.unlisted_in:
            self._try_on(source)

    def _try_on(self, source: FeatureSource) -> None:
        """Only a step knows which arrays it needs, so without a list of them a lost one shows when the step runs."""
        first = source.sets[0]
        samples = select(Selection(low_resolution=first.recipe.low_resolution), first.dataset).iloc[:1]
        for chain in (fit.chain for fit in self.fits if all(link.name in METHODS for link in fit.chain.links)):
            try:
                with suppress(InputError):  # which is about this sample, and it may never be used
                    chain.compare_pairs(*(describe(chain, samples, role, source) for role in ("gallery", "probe")))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(f"{self.unlisted_in} is damaged: its arrays do not fit its steps ({error})") from None

    def save(self, path: str | Path) -> None:
        with artifacts.writing(Path(path), "model") as writer:
            self.store(writer)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.restore(artifacts.read(Path(path), "model"))

    def store(self, writer: artifacts.Writer) -> None:
        for number, fit in enumerate(self.fits):
            writer.add_table(f"fit{number}.trained", fit.trained)
            for position, link in enumerate(fit.chain.links):
                for name, array in link.state().items():
                    writer.add(f"fit{number}.step{position}.{name}", array)
        plugins = {link.name for link in self.fits[0].chain.links} - METHODS.keys()
        writer.metadata |= {name: getattr(self, name) for name in _PLAIN_FIELDS} | self._headline()
        writer.metadata |= {
            "recipe": self.recipe.model_dump(mode="json"),
            "block_shape": self.block_shape,
            "plugins": {name: source_hash(name) for name in sorted(plugins)},
            "fits": [_fit_facts(fit) for fit in self.fits],
        }

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        facts = artifact.facts(_Facts)
        fits = [_restore_fit(artifact, f"fit{number}", fit) for number, fit in enumerate(facts.fits)]
        if f"fit{len(fits)}.trained" in artifact.arrays or facts.method not in [
            link.name for link in fits[0].chain.links
        ]:
            raise artifact.damaged("its metadata do not list all its fits and steps")
        for name in {link.name for link in fits[0].chain.links} - METHODS.keys():
            if facts.plugins.get(name) != source_hash(name):
                logger.warning("the code of %s has changed since %s was trained", name, artifact.path)
        unlisted_in = None if "contents" in artifact.metadata else artifact.path
        plain = {name: getattr(facts, name) for name in _PLAIN_FIELDS}
        return cls(recipe=facts.recipe, block_shape=facts.block_shape, fits=fits, unlisted_in=unlisted_in, **plain)

    def _headline(self) -> dict[str, Any]:
        """The method's parameters as its fit resolved them, and its other figures as means over the fits."""
        spec = next(spec for spec in reversed(self.fits[0].chain.specs) if spec["step"] == self.method)
        summaries = [fit.chain.summary().get(self.method, {}) for fit in self.fits]
        parameters = {key: summaries[0].get(key, value) for key, value in spec.items() if key != "step"}
        figures = {
            key: float(np.mean([summary[key] for summary in summaries])) for key in summaries[0] if key not in spec
        }
        return {"parameters": parameters, **figures}


def _fit_facts(fit: Fit) -> dict[str, Any]:
    return {
        "experiment": fit.experiment,
        "split": fit.number,
        "column": fit.column,
        "steps": fit.chain.specs,
        "threshold": fit.chain.threshold,
        "chosen": fit.chosen,
        "images": len(fit.trained),
        "subjects": int(fit.trained["subject"].nunique()),
    }


def _restore_fit(artifact: artifacts.Artifact, prefix: str, facts: _FitFacts) -> Fit:
    try:
        chain = Chain([step.model_dump() for step in facts.steps])
    except InputError as error:
        raise InputError(f"{artifact.path}: {error}") from None
    chain.threshold = facts.threshold
    states: dict[str, dict[str, Array]] = {f"step{position}": {} for position in range(len(chain.links))}
    for name in artifact.arrays:
        if name.startswith(f"{prefix}.step"):
            step, _, key = name.removeprefix(f"{prefix}.").partition(".")
            if step not in states:
                raise artifact.damaged(f"{name} belongs to none of its steps")
            states[step][key] = artifact[name]
    for link, state in zip(chain.links, states.values(), strict=True):
        link.restore(state)
    trained = artifact.table(f"{prefix}.trained", dataset="text", id="text", subject="text", digest="text")
    if len(trained) != facts.images:  # a lost row would let a training image be tested
        raise artifact.damaged(f"{prefix}.trained lists {len(trained)} of its {facts.images} training images")
    return Fit(facts.experiment, facts.split, chain, trained, facts.column, facts.chosen)
