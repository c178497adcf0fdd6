"""What the commands do, for Python. docs/extending.md has examples."""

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

__all__ = [
    "Gallery",
    "InputError",
    "Model",
    "Recipe",
    "Result",
    "Step",
    "View",
    "check",
    "compare",
    "enroll",
    "evaluate",
    "export_crops",
    "export_descriptors",
    "features",
    "landmarks",
    "match",
    "own_protocol",
    "report",
    "reproduce",
    "run",
    "scheduler",
    "train",
    "tune",
    "workers",
]
