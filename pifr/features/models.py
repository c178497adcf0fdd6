"""From whatever a user calls a model to a recipe.

A model is an ONNX file, an extractor's name or class, `FILE.py:name`, a PyTorch module or any other callable.
"""

import inspect
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pifr import plugins
from pifr.errors import InputError, some_of
from pifr.features.extractors.python_model import Configured, PythonModel, defined_in, remember, unwrapped
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS, NETWORKS, build_extractor
from pifr.parameters import arguments_of, checked, parameters_of

logger = logging.getLogger(__name__)

_WEIGHTS_ONLY = (".pt", ".pth", ".ckpt", ".safetensors")
_SCALING = {"scaling", "mean", "std"}


def network(model: Any, name: str | None = None, **options: Any) -> Configured:
    """A model with its options, stated once. It serves wherever a model does, also as `name` in `FILE.py:name`.

    Args:
        model: An ONNX file, a PyTorch module, or any callable.
        name: What tables and recipes call it.
        options: `size`, `frame`, `flip`, `scaling` or `mean` and `std`, `channels`, `output`, `batch` and `device`.
    """
    name = name or model_name(model)
    if callable(model) and not _is_extractor(model):
        remember(model, name)  # so that a stored model or gallery finds it
    return Configured(model, name, options)


def model_recipe(model: Any, *, is_stored: bool = True, **options: Any) -> Recipe:
    """`options` are fields of the recipe, or parameters of its extractor. One that is None is left open.

    A user's file is run. A live object must be kept by the caller for as long as the recipe is used. Unless the
    recipe `is_stored`, a module's weights are not hashed, which spares a training loop that time in every epoch.
    """
    recipe = _recipe(model, options)
    if recipe.extractor != "network" or not is_stored:
        return recipe
    extractor = build_extractor(recipe)
    assert isinstance(extractor, PythonModel)
    identity = {"sha256": sha256} if (sha256 := extractor.identity()) else {}
    return recipe.model_copy(update={"parameters": identity | recipe.parameters})


def changed_recipe(recipe: Recipe, options: Mapping[str, Any]) -> Recipe:
    """With other values for some of its fields or parameters. No file is run, whatever the recipe names."""
    fields = {
        key: value for key, value in options.items() if key in Recipe.model_fields.keys() - recipe.parameters.keys()
    }
    parameters = recipe.parameters | {key: value for key, value in options.items() if key not in fields}
    return checked(Recipe, **recipe.model_dump() | fields | {"parameters": parameters})


def on_device(recipes: Mapping[str, Recipe], device: str | None) -> dict[str, Recipe]:
    """The recipes with each user's network on this device."""
    if device is None:
        return dict(recipes)
    staying = [recipe.extractor for recipe in recipes.values() if recipe.extractor not in NETWORKS]
    if device != "cpu" and len(staying) == len(recipes):
        raise InputError(f"only a network of your own can run on {device}; {some_of(staying)} runs on the CPU only")
    if device != "cpu" and staying:
        logger.warning("%s runs on the CPU, as only a network of your own can run on %s", some_of(staying), device)
    return {
        name: one.model_copy(update={"parameters": one.parameters | {"device": device}})
        if one.extractor in NETWORKS
        else one
        for name, one in recipes.items()
    }


def is_model(thing: Any) -> bool:
    """Whether an object that is not text is a model. A method's class or instance is not."""
    if isinstance(thing, Configured | os.PathLike) or _is_extractor(thing):
        return True
    return callable(thing) and not inspect.isclass(thing) and not plugins.is_of_kind(thing, "method")


def is_network(model: Any) -> bool:
    """Whether it may be a user's network, and so take a scaling and a device. No file is run to tell."""
    if isinstance(model, str | os.PathLike):
        is_weights = Path(model).suffix.lower() in _WEIGHTS_ONLY
        return _is_onnx(model) or is_weights or plugins.file_reference(os.fspath(model)) is not None
    return not _is_extractor(model)


def model_name(model: Any) -> str:
    """What a table calls it."""
    if isinstance(model, Configured):
        return model.name
    if not isinstance(model, str | os.PathLike):
        return str(getattr(model, "__name__", type(model).__name__)).strip("<>")
    reference = plugins.file_reference(os.fspath(model))
    return reference[1] or reference[0].stem if reference else Path(model).stem if _is_onnx(model) else str(model)


def _recipe(model: Any, options: dict[str, Any]) -> Recipe:
    brought = _extractor_for(model)
    extractor = brought.pop("extractor")
    own = arguments_of(EXTRACTORS.find(extractor))
    fields: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    for given in (brought, {key: value for key, value in options.items() if value is not None}):
        stated = dict(given.pop("parameters", {}))
        if (stated | given).keys() & _SCALING and extractor in NETWORKS:  # a later scaling replaces an earlier one
            parameters = {key: value for key, value in parameters.items() if key not in _SCALING}
        for key, value in (stated | given).items():
            is_field = key in Recipe.model_fields and (key in given or key not in own)
            (fields if is_field else parameters)[key] = value
    device = None if "device" in own else parameters.pop("device", None)
    return on_device({"": checked(Recipe, **fields | {"extractor": extractor, "parameters": parameters})}, device)[""]


def _extractor_for(model: Any, name: str | None = None) -> dict[str, Any]:
    """The extractor's name, with the options that the model brings."""
    if isinstance(model, Configured):
        return _extractor_for(model.model, model.name) | dict(model.options)
    if isinstance(model, str | os.PathLike):
        if reference := plugins.file_reference(os.fspath(model)):
            return _from_file(*reference)
        if Path(model).suffix.lower() in _WEIGHTS_ONLY:
            raise InputError(f"{model} holds weights but no network; load it in a Python file, and give FILE.py:name")
        if _is_onnx(model):
            return {"extractor": "onnx", "file": os.fspath(model)}
        if (Path(model).suffix or len(Path(model).parts) > 1) and str(model) not in EXTRACTORS:
            cause = "is not a model that pifr reads" if os.path.exists(model) else "does not exist"  # noqa: PTH110
            raise InputError(
                f"{model} {cause}; a model is a file that ends in .onnx, FILE.py:name, or an extractor's name"
            )
        return {"extractor": str(model)}
    if _is_extractor(model):
        is_class = inspect.isclass(model)
        registered = EXTRACTORS.register(model if is_class else type(model))
        return {"extractor": registered, "parameters": {} if is_class else parameters_of(model)}
    if not callable(model) or inspect.isclass(model):
        raise InputError(f"a model is an ONNX file, an extractor, a module or a function, not {model!r:.60}")
    return {"extractor": "network", "name": remember(model, name or model_name(model))}


def _from_file(path: Path, name: str) -> dict[str, Any]:
    defined = plugins.load_plugin(path)
    if name in defined["extractor"] or (defined["extractor"] and not name):
        return {"extractor": EXTRACTORS.named_in((path, name), defined)}
    source, name = plugins.module_of(path), name or "model"
    assert source is not None
    found = defined_in(source, name)
    model, options = unwrapped(found), dict(found.options) if isinstance(found, Configured) else {}
    if isinstance(model, str | os.PathLike):  # an ONNX file, counted from this file's folder
        return _extractor_for(path.parent / model if _is_onnx(model) else model) | options
    if _is_extractor(model) or not callable(model):
        return _extractor_for(model) | options
    return {"extractor": "network", "file": str(path.resolve()), "name": name} | options


def _is_onnx(model: str | os.PathLike[str]) -> bool:
    return Path(model).suffix.lower() == ".onnx"


def _is_extractor(model: Any) -> bool:
    return plugins.is_of_kind(model, "extractor")
