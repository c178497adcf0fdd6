"""What the commands do, for Python. docs/commands.md has an example.

Each name is imported on first use, so that a command loads only the libraries that it needs.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pifr.api.benchmarking import Benchmark, IncompleteError, benchmark
    from pifr.api.cluster import scheduler
    from pifr.api.exporting import export_baseline, export_crops, export_descriptors, export_scores, import_scores
    from pifr.api.fitting import evaluate, train
    from pifr.api.listing import cache, methods, protocols, show_protocol
    from pifr.api.matching import enroll, match
    from pifr.api.obtaining import fetch, synthesize
    from pifr.api.packing import export_pack
    from pifr.api.preparing import features, landmarks
    from pifr.api.results import Result
    from pifr.api.reviewing import check, compare, figures, inspect, report, tabulate
    from pifr.api.running import own_protocol, reproduce, run, tables, tune
    from pifr.chain.step import Step
    from pifr.errors import InputError
    from pifr.features.extractor import Extractor
    from pifr.features.models import network
    from pifr.features.recipe import Recipe
    from pifr.landmarks.detector import Detector
    from pifr.parallel import workers
    from pifr.protocol.views import View
    from pifr.recognition.gallery import Gallery
    from pifr.runner.model import Model

_NAMES = {
    "pifr.api.benchmarking": ["Benchmark", "IncompleteError", "benchmark"],
    "pifr.api.cluster": ["scheduler"],
    "pifr.api.exporting": ["export_baseline", "export_crops", "export_descriptors", "export_scores", "import_scores"],
    "pifr.api.fitting": ["evaluate", "train"],
    "pifr.api.listing": ["cache", "methods", "protocols", "show_protocol"],
    "pifr.api.matching": ["enroll", "match"],
    "pifr.api.obtaining": ["fetch", "synthesize"],
    "pifr.api.packing": ["export_pack"],
    "pifr.api.preparing": ["features", "landmarks"],
    "pifr.api.results": ["Result"],
    "pifr.api.reviewing": ["check", "compare", "figures", "inspect", "report", "tabulate"],
    "pifr.api.running": ["own_protocol", "reproduce", "run", "tables", "tune"],
    "pifr.chain.step": ["Step"],
    "pifr.errors": ["InputError"],
    "pifr.features.extractor": ["Extractor"],
    "pifr.features.models": ["network"],
    "pifr.features.recipe": ["Recipe"],
    "pifr.landmarks.detector": ["Detector"],
    "pifr.parallel": ["workers"],
    "pifr.protocol.views": ["View"],
    "pifr.recognition.gallery": ["Gallery"],
    "pifr.runner.model": ["Model"],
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
