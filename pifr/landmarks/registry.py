"""Every face detector that can be named."""

from pathlib import Path

from pifr.errors import InputError
from pifr.landmarks.detector import Detector
from pifr.plugins import Registry

_BUILTIN = {
    "dlib": "pifr.landmarks.detectors.dlib_68:Dlib68",
    "mesh": "pifr.landmarks.detectors.mesh:MeshDetector",
}
DETECTORS = Registry("detector", _BUILTIN)
DEFAULT_DETECTOR = "mesh"


def build_detector(name: str, models: Path | None = None) -> Detector:
    """The detector of this name, with its model files found."""
    kind = DETECTORS.find(name)
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise InputError(f"the detector {name} must be a subclass of pifr.landmarks.detector.Detector")
    detector = kind()
    detector.prepare(models)
    return detector
