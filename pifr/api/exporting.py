"""Handing crops and descriptors to other programs."""

from pathlib import Path
from typing import Literal

from pifr import artifacts
from pifr.api.arguments import PathLike
from pifr.api.fitting import open_features
from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.experiment.model import Model
from pifr.experiment.protocol import Selection
from pifr.experiment.selection import select
from pifr.features.store import FeatureSet
from pifr.parallel import row_blocks, workers

_FORMS = {"compact": None, "explicit": "explicit", "frontal": "virtual_frontal"}
_BLOCK_ROWS = 32  # explicit descriptors have millions of values each


def export_descriptors(
    features: PathLike | FeatureSet,
    model: Model | PathLike,
    output: PathLike,
    form: Literal["compact", "explicit", "frontal"] = "compact",
    role: str = "probe",
) -> tuple[int, int]:
    """Write the arrays `ids` and `features`, and return the shape of the second."""
    model = model if isinstance(model, Model) else Model.load(Path(model))
    source = open_features(features)
    model.refuse_other_features(source)
    chain, own, method = model.only_fit.chain, source.sets[0], _FORMS[form]
    if method and not chain.links[-1].has(method):
        raise InputError(f"{chain.scorer} has no {form} form")
    samples = select(Selection(low_resolution=own.recipe.low_resolution), own.dataset)

    def described(rows: slice) -> Floats:
        batch = source.batch(samples.iloc[rows])
        return chain.through_last(method, batch, role) if method else chain.describe(batch, role)

    with workers(), artifacts.writing(Path(output), "descriptors") as writer:
        shape = len(samples), described(slice(1)).shape[1]
        writer.metadata |= {"form": form, "method": model.method}
        writer.add("ids", artifacts.column_array(samples["id"]))
        writer.add_rows("features", shape, "float32", map(described, row_blocks(len(samples), _BLOCK_ROWS)))
    return shape
