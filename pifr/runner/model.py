"""The model artifact: a row's fitted chains, the features that they expect, and the samples that trained them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.chain.chain import Chain
from pifr.chain.registry import METHODS
from pifr.errors import InputError
from pifr.features.lookup import FeatureLookup
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS
from pifr.features.store import IMPORTED
from pifr.io import artifacts
from pifr.io.outputs import check_output
from pifr.runner.training import TRAINED_COLUMNS
from pifr.tasks.scoring import Fit
from pifr.tasks.task import Task

logger = logging.getLogger(__name__)

_PLAIN_FIELDS = ("method", "row_id", "protocol", "overrides", "seed", "inputs")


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

    @classmethod
    def untrained(cls, lookup: FeatureLookup) -> Self:
        """The cosine of these features."""
        nobody = pd.DataFrame(columns=TRAINED_COLUMNS, dtype=str)
        return cls(
            "cosine", "cosine", "", {}, lookup.common_recipe, lookup.block_shape, 0, {}, [Fit("", 1, Chain([]), nobody)]
        )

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
        return all(map(np.array_equal, *states, strict=False))

    def refuse_other_features(self, lookup: FeatureLookup) -> None:
        if differences := lookup.differences(self.recipe, self.block_shape):
            raise InputError(
                f"{lookup.sets[0].path} was not made as the model's features were ({'; '.join(differences)})"
            )

    def fits_for(self, split: Task) -> list[Fit]:
        own = [fit for fit in self.fits if (fit.experiment, fit.number) == (split.name, split.number)]
        if not own and len({(fit.experiment, fit.number) for fit in self.fits}) > 1:
            raise InputError(
                f"the model holds fits for other splits, and none for split {split.number} of {split.name}"
            )
        columns = set(split.cases["column"])
        fits = [fit for fit in own or self.fits if fit.column is None or fit.column in columns]
        if unserved := set() if any(fit.column is None for fit in fits) else columns - {fit.column for fit in fits}:
            names = ", ".join(sorted(unserved))
            raise InputError(f"the model adapts to each column's probes, and has no fit for {names}")
        if split.has_training_pairs and fits[0].chain.threshold is None:
            raise InputError("the model has no threshold for verification; train it on these pairs' training folds")
        return fits

    def save(self, path: str | Path) -> None:
        check_output(Path(path), "model")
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
        plugins = {link.name for link in self.fits[0].chain.links} - METHODS.builtin.keys()
        writer.metadata |= {name: getattr(self, name) for name in _PLAIN_FIELDS} | self._headline()
        writer.metadata |= {
            "recipe": self.recipe.model_dump(mode="json"),
            "block_shape": self.block_shape,
            "plugins": {name: METHODS.source_hash(name) for name in sorted(plugins)},
            "extractor_source": _extractor_source(self.recipe),
            "fits": [_fit_facts(fit) for fit in self.fits],
        }

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        facts = artifact.metadata
        fits = [_restore_fit(artifact, f"fit{number}", fit) for number, fit in enumerate(facts["fits"])]
        for name in {link.name for link in fits[0].chain.links} - METHODS.builtin.keys():
            if facts["plugins"].get(name) != METHODS.source_hash(name):
                logger.warning("the code of %s has changed since %s was trained", name, artifact.path)
        recipe = Recipe(**facts["recipe"]).as_meant_in(facts["format_version"])
        if (source := facts.get("extractor_source")) and _extractor_source(recipe) not in (None, source):
            logger.warning("the code of %s has changed since %s was made", recipe.extractor, artifact.path)
        if facts["format_version"] == 1 and recipe.extractor != IMPORTED:  # which had no other detector
            recipe = recipe.model_copy(update={"detector": "dlib"})
        plain = {name: facts[name] for name in _PLAIN_FIELDS}
        return cls(recipe=recipe, block_shape=tuple(facts["block_shape"]), fits=fits, **plain)

    def _headline(self) -> dict[str, Any]:
        """The method's parameters as its fit resolved them, and its other figures as means over the fits."""
        spec = next(spec for spec in reversed(self.fits[0].chain.specs) if spec["step"] == self.method)
        summaries = [fit.chain.summary().get(self.method, {}) for fit in self.fits]
        parameters = {key: summaries[0].get(key, value) for key, value in spec.items() if key != "step"}
        figures = {
            key: float(np.mean([summary[key] for summary in summaries])) for key in summaries[0] if key not in spec
        }
        return {"parameters": parameters, **figures}


def _extractor_source(recipe: Recipe) -> str | None:
    """The hash of a user's extractor, if it is at hand."""
    is_own = recipe.extractor not in EXTRACTORS.builtin and recipe.extractor in EXTRACTORS
    return EXTRACTORS.source_hash(recipe.extractor) if is_own else None


def _fit_facts(fit: Fit) -> dict[str, Any]:
    return {
        "experiment": fit.experiment,
        "split": fit.number,
        "column": fit.column,
        "steps": fit.chain.specs,
        "threshold": fit.chain.threshold,
        "chosen": fit.chosen,
        "images": len(fit.trained),
        "subjects": len(set(fit.trained["subject"].tolist()) - {""}),
    }


def _restore_fit(artifact: artifacts.Artifact, prefix: str, facts: dict[str, Any]) -> Fit:
    try:
        chain = Chain(facts["steps"])
    except InputError as error:
        raise InputError(f"{artifact.path}: {error}") from None
    chain.threshold = facts["threshold"]
    for position, link in enumerate(chain.links):
        start = f"{prefix}.step{position}."
        link.restore({name.removeprefix(start): artifact[name] for name in artifact.arrays if name.startswith(start)})
    trained = artifact.table(f"{prefix}.trained")
    return Fit(facts["experiment"], facts["split"], chain, trained, facts["column"], facts["chosen"])
