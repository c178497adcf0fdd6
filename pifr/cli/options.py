"""Options that several commands share."""

import functools
import json
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FORMATS = ("table", "markdown", "latex", "csv", "json")


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def assignments(*names: str, metavar: str, help: str, convert: Callable[[str], Any] = str) -> Decorator:
    """A repeatable `KEY=VALUE` option, which arrives as a dictionary."""

    def parse(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for item in items:
            key, equals, value = (part.strip() for part in item.partition("="))
            if not (key and equals) or key in values:
                raise click.BadParameter(f"{key} is given twice" if key in values else f"{item!r} is not {metavar}")
            values[key] = convert(value)
        return values

    return click.option(*names, metavar=metavar, multiple=True, callback=parse, help=help)


def literal(text: str) -> Any:
    """A number, true, false, null or [list] where the text spells one; `1,2` is a list too."""
    try:
        return json.loads(text)
    except ValueError:
        return [literal(item) for item in text.split(",")] if "," in text else text


def complete_protocol(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    names = (
        file.name.removesuffix(".toml")
        for file in resources.files("pifr.protocols").iterdir()
        if file.name.endswith(".toml")
    )
    return sorted(name for name in names if name.startswith(start))


def _use_workers(ctx: click.Context, _: click.Parameter, count: int | None) -> None:
    if count and not ctx.resilient_parsing:
        from pifr.parallel import workers

        ctx.with_resource(workers(count))


def _use_scheduler(ctx: click.Context, _: click.Parameter, address: str | None) -> None:
    if address and not ctx.resilient_parsing:
        from pifr.api.cluster import scheduler

        ctx.with_resource(scheduler(address))


def _load_plugins(ctx: click.Context, _: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in () if ctx.resilient_parsing else paths:
        from pifr.methods.registry import load_plugin

        load_plugin(path)


def _numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers such as 0,30,60,90") from None


def _typed_settings(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_typed_settings(settings: dict[str, str], **arguments: Any) -> Any:
        # A protocol reads its own settings by their defaults' types, so that light 07 stays text.
        return command(
            settings={key: literal(text) if "." in key else text for key, text in settings.items()}, **arguments
        )

    return with_typed_settings


def _as_view(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_view(**arguments: Any) -> Any:
        from pifr.experiment.views import View

        return command(view=View(**{name: arguments.pop(name) for name in View.__dataclass_fields__}), **arguments)

    return with_view


def _as_recipe(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_recipe(**arguments: Any) -> Any:
        from pifr.features.recipe import Recipe

        fields = {name: arguments.pop(name) for name in Recipe.model_fields if name in arguments}
        return command(recipe={name: value for name, value in fields.items() if value}, **arguments)

    return with_recipe


output = click.option("-o", "--output", type=NEW_FILE, required=True, help="The file to write.")
result_output = click.option(
    "-o", "--output", type=NEW_FILE, help="Also save the result, for check, compare and report."
)
output_format = click.option(
    "--format", "output_format", type=click.Choice(FORMATS, case_sensitive=False), default="table", show_default=True
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seeds the methods, never the split."
)
workers = click.option(
    "-j",
    "--workers",
    type=click.IntRange(min=1),
    callback=_use_workers,
    expose_value=False,
    help="How many cores to use; the result is the same. [default: all]",
)
workers_or_cluster = together(
    workers,
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        callback=_use_scheduler,
        expose_value=False,
        help="Run on the Dask cluster with this scheduler, such as tcp://head:8786; the result is the same.",
    ),
)
plugins = click.option(
    "--plugin",
    type=FILE,
    multiple=True,
    callback=_load_plugins,
    expose_value=False,
    help="A Python file of your own methods, which pifr then runs.",
)
models = click.option("--models", type=FOLDER, help="The folder of dlib's model files.")
data = assignments("--data", metavar="NAME=ROOT", help="A dataset's folder. [default: $PIFR_DATA/NAME]")
embeddings = assignments(
    "--features",
    metavar="NAME=FILE",
    help="Embeddings (arrays ids and features) to run as a row, or under --method NAME+METHOD.",
)
methods = click.option(
    "--method",
    "methods",
    metavar="ROW",
    multiple=True,
    help="A row's id, or [FEATURES+]METHOD[+METHOD...], where a method may be FILE.py:Class. Repeatable.",
)
settings = together(
    assignments(
        "--set",
        "settings",
        metavar="KEY=VALUE",
        help="Change a protocol's setting, or a STEP.PARAMETER. It is recorded in the result.",
    ),
    _typed_settings,
)
protocol = click.option(
    "--protocol", metavar="NAME|FILE", shell_complete=complete_protocol, help="Follow this protocol."
)
row = click.option("--row", help="The protocol's row.")
part = together(
    protocol,
    row,
    click.option("--split", type=click.IntRange(min=1), help="Only this split or fold, from 1. [default: all]"),
    click.option("--column", help="Only this column of the table."),
    settings,
)
dataset = click.option(
    "--dataset", metavar="NAME", help="SOURCE is the root of this dataset, such as coil20, lfw or multipie."
)
pattern = click.option("--pattern", help='SOURCE is a folder of files named like "{subject}_{pose}_{}.jpg".')
own_landmarks = click.option(
    "--landmarks", "annotations", type=EXISTING, help="Your own points or boxes, as for `landmarks --from`."
)
own_data = together(
    pattern,
    click.option("--pairs", type=FILE, help="A CSV of pairs to verify: first, second, same and perhaps fold."),
)
holdout = together(
    click.option(
        "--split-file",
        type=NEW_FILE,
        help="Where to keep the split of data that have none. [default: beside the input]",
    ),
    click.option("--split-seed", type=int, help="Seeds that split. [default: 0]"),
    click.option(
        "--train-share", type=click.FloatRange(0, 1), help="The share of subjects that train in it. [default: 0.5]"
    ),
    click.option("--keep-together", metavar="COLUMN", help="Keep each burst or visit on one side of it."),
)
metrics = click.option(
    "--metric", "metrics", multiple=True, help="rank-K, accuracy, eer, auc, tar@FAR, open-set@FAR or fta. Repeatable."
)
view = together(
    metrics,
    click.option("--by", metavar="COLUMN", help="Make the table's columns from this column of the samples."),
    click.option("--pool-sides", is_flag=True, help="Pool -30 with 30, and so on."),
    click.option("--bins", metavar="EDGES", callback=_numbers, help="Bin a continuous angle, as in 0,30,60,90."),
    click.option(
        "--combine", type=click.Choice(["max", "mean"]), help="How a subject's gallery images combine. [default: max]"
    ),
    click.option("--open-set", is_flag=True, help="Probes of people outside the gallery are meant as unknowns."),
    click.option("--shared-subjects", is_flag=True, help="Let training and test share subjects, though never images."),
    _as_view,
)
_frame = together(
    click.option(
        "--frame",
        type=click.Choice(["whole", "centre", "box", "aligned", "five-point"]),
        help="The part of the image to take.",
    ),
    click.option("--crop", metavar="WxH", help="The centre frame, in the image's pixels."),
    click.option("--size", metavar="WxH", help="Scale the frame to this."),
    click.option("--mirror", is_flag=True, help="Turn every face to the same side."),
)
frame = together(_frame, _as_recipe)
recipe = together(
    click.option("--extractor", help="pixels, sift, patches, lbp, hog, folded-sift, dlib-resnet or onnx."),
    assignments(
        "--param", "parameters", metavar="KEY=VALUE", convert=literal, help="One of the extractor's parameters."
    ),
    _frame,
    click.option("--low-resolution", metavar="WxH", help="Shrink to this and enlarge again, both bicubically."),
    click.option("--yaw", is_flag=True, help="Estimate yaw from landmarks, even where the frame needs none."),
    _as_recipe,
)
