"""Every extractor that a recipe can name."""

from pifr.errors import InputError
from pifr.features.extractor import Extractor
from pifr.features.recipe import Recipe
from pifr.features.store import IMPORTED
from pifr.parameters import construct
from pifr.plugins import Registry

_BUILTIN = {
    "dlib-resnet": "pifr.features.extractors.dlib_resnet:DlibResnet",
    "folded-sift": "pifr.features.extractors.folded_sift:FoldedSift",
    "hog": "pifr.features.extractors.hog:Hog",
    "lbp": "pifr.features.extractors.lbp:Lbp",
    "network": "pifr.features.extractors.python_model:PythonModel",
    "onnx": "pifr.features.extractors.onnx_model:OnnxModel",
    "patches": "pifr.features.extractors.patches:Patches",
    "pixels": "pifr.features.extractors.pixels:RawPixels",
    "sface": "pifr.features.extractors.sface:SFace",
    "sift": "pifr.features.extractors.sift:Sift",
}
EXTRACTORS = Registry("extractor", _BUILTIN)
NETWORKS = ("onnx", "network")  # those that run a user's network


def build_extractor(recipe: Recipe) -> Extractor:
    """A new instance, which has not loaded anything yet."""
    if recipe.extractor == IMPORTED:
        raise InputError("these features were made outside pifr, so pifr cannot make them for other images")
    cls = EXTRACTORS.find(recipe.extractor)
    if not issubclass(cls, Extractor):
        cls = type(cls.__name__, (cls, Extractor), {"__module__": cls.__module__})
    extractor: Extractor = construct(cls, recipe.parameters, recipe.extractor)
    return extractor
