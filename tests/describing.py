"""Describing crops by any model."""

from pifr.features.describer import Describer
from pifr.features.models import model_recipe
from pifr.features.stage import complete


def open_model(model, **options):
    return Describer(complete(model_recipe(model, is_stored=False, **options)))
