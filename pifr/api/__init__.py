"""What the commands do, for Python. docs/extending.md has examples.

Each name is imported on first use, so that a command loads only the libraries that it needs.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pifr.api.cluster import scheduler
    from pifr.api.exporting import export_crops, export_descriptors
    from pifr.api.fitting import evaluate, train
    from pifr.api.judging import check, compare, report, tune
    from pifr.api.matching import enroll, match
    from pifr.api.preparing import features, landmarks
    from pifr.api.running import own_protocol, reproduce, run
    from pifr.errors import InputError
    from pifr.experiment.gallery import Gallery
    from pifr.experiment.model import Model
    from pifr.experiment.result import Result
    from pifr.experiment.views import View
    from pifr.features.recipe import Recipe
    from pifr.methods.step import Step
    from pifr.parallel import workers

_NAMES = {
    "pifr.api.cluster": ["scheduler"],
    "pifr.api.exporting": ["export_crops", "export_descriptors"],
    "pifr.api.fitting": ["evaluate", "train"],
    "pifr.api.judging": ["check", "compare", "report", "tune"],
    "pifr.api.matching": ["enroll", "match"],
    "pifr.api.preparing": ["features", "landmarks"],
    "pifr.api.running": ["own_protocol", "reproduce", "run"],
    "pifr.errors": ["InputError"],
    "pifr.experiment.gallery": ["Gallery"],
    "pifr.experiment.model": ["Model"],
    "pifr.experiment.result": ["Result"],
    "pifr.experiment.views": ["View"],
    "pifr.features.recipe": ["Recipe"],
    "pifr.methods.step": ["Step"],
    "pifr.parallel": ["workers"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(f"{_MODULES[name]}:{name}")

    def __dir__() -> list[str]:
        return __all__
