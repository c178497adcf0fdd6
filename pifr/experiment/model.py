"""The model artifact: a row's fitted chains, the features that they expect, and the samples that trained them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pifr import artifacts
from pifr.errors import InputError
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.scoring import Fit
from pifr.features.recipe import Recipe
from pifr.methods.chain import Chain
from pifr.methods.registry import METHODS, source_hash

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
        facts = artifact.metadata
        try:
            fits = [_restore_fit(artifact, f"fit{number}", fit) for number, fit in enumerate(facts["fits"])]
        except InputError as error:
            raise InputError(f"{artifact.path}: {error}") from None
        for name, trained_with in facts["plugins"].items():
            if trained_with != source_hash(name):
                logger.warning("the code of %s has changed since %s was trained", name, artifact.path)
        plain = {name: facts[name] for name in _PLAIN_FIELDS}
        return cls(recipe=Recipe(**facts["recipe"]), block_shape=tuple(facts["block_shape"]), fits=fits, **plain)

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


def _restore_fit(artifact: artifacts.Artifact, prefix: str, facts: dict[str, Any]) -> Fit:
    chain = Chain(facts["steps"])
    chain.threshold = facts["threshold"]
    for position, link in enumerate(chain.links):
        start = f"{prefix}.step{position}."
        link.restore(
            {name.removeprefix(start): array for name, array in artifact.arrays.items() if name.startswith(start)}
        )
    return Fit(
        facts["experiment"],
        facts["split"],
        chain,
        artifact.table(f"{prefix}.trained"),
        facts["column"],
        facts["chosen"],
    )
