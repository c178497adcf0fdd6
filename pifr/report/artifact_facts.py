"""What `pifr inspect` says about a file."""

from collections import Counter
from pathlib import Path
from typing import Any

from pifr import artifacts
from pifr.poses import ordered_poses

_FOR_PIFR_ALONE = ("facts", "trials", "outcomes")


def artifact_facts(path: Path) -> dict[str, Any]:
    """Its metadata, what its samples and misses come to, and its arrays' shapes."""
    artifact = artifacts.read(path)
    facts = {key: value for key, value in artifact.metadata.items() if key not in _FOR_PIFR_ALONE}
    if "samples" in artifact.arrays:
        samples = artifact.table("samples")
        facts |= {"samples": len(samples), "subjects": samples["subject"].nunique()}
        facts["poses"] = ordered_poses(set(samples["pose"].tolist()) - {""})
        if "origin" in artifact.arrays:
            from pifr.landmarks.store import LandmarkSet

            facts["origins"] = dict(Counter(artifact["origin"].tolist()))
            facts["missed"] = samples["id"][LandmarkSet.load(path).missed].tolist()
        elif "missed" in artifact.arrays:
            facts["missed"] = samples["id"][artifact["missed"]].tolist()
    return facts | {"arrays": {name: list(array.shape) for name, array in artifact.arrays.items()}}
