"""What `pifr inspect` says about a file."""

from collections import Counter
from pkgutil import resolve_name
from typing import Any

from pifr.errors import InputError
from pifr.io.artifacts import Artifact
from pifr.poses import natural_order

_FOR_PIFR_ALONE = ("facts", "trials", "outcomes", "contents")
_CLASSES = {
    "landmarks": "pifr.landmarks.store:LandmarkSet",
    "features": "pifr.features.store:FeatureSet",
    "result": "pifr.results.result:Result",
}
# These are not restored, so that one made with a plugin can be inspected without running it.
_OTHER_KINDS = ("model", "gallery", "descriptors", "outcome")


def verified(artifact: Artifact) -> Any:
    """Check every array's checksum, and return the file as its own class where that needs no method's code."""
    if artifact.kind not in (*_CLASSES, *_OTHER_KINDS):
        raise InputError(f"{artifact.path} is a {artifact.kind} file, which this pifr does not know")
    list(artifact.arrays.values())
    return resolve_name(_CLASSES[artifact.kind]).restore(artifact) if artifact.kind in _CLASSES else None


def artifact_facts(artifact: Artifact, restored: Any) -> dict[str, Any]:
    """Its metadata, what its samples and misses come to, and its arrays' shapes."""
    facts = {key: value for key, value in artifact.metadata.items() if key not in _FOR_PIFR_ALONE}
    if artifact.kind in ("landmarks", "features"):
        samples = restored.dataset.samples
        facts |= {"samples": len(samples), "subjects": samples["subject"].nunique()}
        facts["poses"] = natural_order(set(samples["pose"].tolist()) - {""})
        if artifact.kind == "landmarks":
            facts["origins"] = dict(Counter(restored.origin.tolist()))
        if restored.missed is not None:
            facts["missed"] = samples["id"][restored.missed].tolist()
    shapes = {name: list(array.shape) for name, array in artifact.arrays.items() if name != "metadata"}
    return facts | {"arrays": shapes}
