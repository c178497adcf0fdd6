"""Options that several commands share."""

import functools
import re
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
PRINTING = "pifr.printing"  # the key of the options that `show_result` reads from the context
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
    from pifr import parameters  # pydantic is slow to import

    return parameters.literal(text)


def complete_protocol(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    names = (
        file.name.removesuffix(".toml")
        for file in resources.files("pifr.protocols").iterdir()
        if file.name.endswith(".toml")
    )
    return sorted(name for name in names if name.startswith(start))


def by_row(items: tuple[str, ...]) -> dict[str, str]:
    """A row's id may itself have an equals sign, in brackets, as lda(ridge=1) does."""
    labels = {}
    for item in items:
        if not (match := re.fullmatch(r"((?:[^=(]|\([^)]*\))+)=(.+)", item, re.DOTALL)):
            raise click.BadParameter(f"{item!r} is not ROW=TEXT")
        labels[match[1].strip()] = match[2].strip()
    return labels


def _for_printing(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    ctx.meta.setdefault(PRINTING, {})[option.name] = value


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
        from pifr.plugins import load_plugin

        load_plugin(path)


def _numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers such as 0,30,60,90") from None


def _values_by_column(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, list[str]]:
    """`pose=-15,0,pitch=0` has two poses and one pitch."""
    values: dict[str, list[str]] = {}
    column = ""
    for item in text.split(",") if text else ():
        name, equals, value = (part.strip() for part in item.rpartition("="))
        if not ((column := name if equals else column) and value):
            raise click.BadParameter(f"{text!r} is not COLUMN=VALUE,... as in pitch=0,pose=0")
        values.setdefault(column, []).append(value)
    return values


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
        from pifr.protocol.views import View

        return command(
            view=View(**{name: arguments.pop(name) for name in View.__dataclass_fields__ if name in arguments}),
            **arguments,
        )

    return with_view


def _as_recipe(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_recipe(**arguments: Any) -> Any:
        from pifr.features.recipe import Recipe

        fields = {name: arguments.pop(name) for name in Recipe.model_fields.keys() - {"detector"} if name in arguments}
        return command(recipe={name: value for name, value in fields.items() if value}, **arguments)

    return with_recipe


output = click.option("-o", "--output", type=NEW_FILE, required=True, help="The file to write.")
result_output = click.option(
    "-o", "--output", type=NEW_FILE, help="Also save the result, for check, compare and report."
)
output_format = click.option(
    "--format",
    "output_format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default="table",
    show_default=True,
    help="How to print the output.",
)
title = functools.partial(click.option, "--title", help="The table's title.")
labels = functools.partial(
    click.option,
    "--label",
    "labels",
    metavar="ROW=TEXT",
    multiple=True,
    help="Print a row under this name. Repeatable.",
)
printing = together(
    output_format,
    title(callback=_for_printing, expose_value=False),
    labels(callback=lambda ctx, option, items: _for_printing(ctx, option, by_row(items)), expose_value=False),
    click.option(
        "--counts/--no-counts",
        default=None,
        callback=_for_printing,
        expose_value=False,
        help="End each row with its 95% interval and count. [default: yes, except in LaTeX]",
    ),
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The methods' random seed. It never changes the split.",
)
workers = click.option(
    "-j",
    "--workers",
    type=click.IntRange(min=1),
    callback=_use_workers,
    expose_value=False,
    help="How many cores to use. This never changes the result. [default: all]",
)
workers_or_cluster = together(
    workers,
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        callback=_use_scheduler,
        expose_value=False,
        help="Run on the Dask cluster with this scheduler, such as tcp://head:8786.",
    ),
)
plugins = click.option(
    "--plugin",
    type=FILE,
    multiple=True,
    callback=_load_plugins,
    expose_value=False,
    help="Run this Python file, to load your own methods, extractors, detectors or networks.",
)
models = click.option(
    "--models", type=FOLDER, help="Where to look for face detectors' and networks' files. [default: $PIFR_MODELS]"
)
device = click.option("--device", metavar="cpu|cuda[:N]", help="The device on which your own network runs.")
detector = click.option(
    "--detector",
    metavar="NAME",
    help="The face detector: mesh, dlib or FILE.py:Class. [default: the protocol's, or mesh]",
)
data = assignments("--data", metavar="NAME=ROOT", help="A dataset's folder. [default: $PIFR_DATA/NAME]")
embeddings = assignments(
    "--features",
    metavar="NAME=FILE",
    help="A file of embeddings that were made elsewhere. Use them as --method NAME, or as --method NAME+lda. "
    "With several datasets, give NAME:DATASET=FILE for each.",
)
methods = click.option(
    "--method",
    "methods",
    metavar="ROW",
    multiple=True,
    help="A row of the table: one of the protocol's, or a chain such as lda, hog+pca+lda, 'lda(ridge=1)' or "
    "FILE.py:Class. `pifr methods` lists the methods, and raw is the features alone. Repeatable.",
)
settings = together(
    assignments(
        "--set",
        "settings",
        metavar="KEY=VALUE",
        help="Change a protocol's setting, or a method's parameter as in lda.ridge=1. Repeatable.",
    ),
    _typed_settings,
)
protocol = click.option(
    "--protocol",
    metavar="NAME|FILE",
    shell_complete=complete_protocol,
    help="Take the images and parameters from this protocol.",
)
row = click.option("--row", help="The row of the protocol to take them from.")
part = together(
    protocol,
    row,
    click.option(
        "--split", type=click.IntRange(min=1), help="Run only this split or fold, counted from 1. [default: all]"
    ),
    click.option("--column", help="Run only this column of the table."),
    settings,
)
dataset = click.option(
    "--dataset", metavar="NAME", help="Read the source as this known dataset, such as coil20, lfw or multipie."
)
pattern = together(
    click.option("--pattern", help='Read the labels from file names, as in "{subject}_{pose}_{}.jpg".'),
    click.option("--exclude", metavar="GLOB", multiple=True, help='Leave out files such as "*_mask.png". Repeatable.'),
)
own_landmarks = click.option(
    "--landmarks",
    "annotations",
    type=EXISTING,
    help="Use your own landmarks or face boxes: a table, an .npz or .mat file, or a folder of .pts files.",
)
pair_list = click.option("--pairs", type=FILE, help="A list of pairs to verify, each with two images and a label.")
own_data = together(pattern, pair_list)
crops_or_photographs = click.option(
    "--frame",
    type=click.Choice(["whole", "five-point"]),
    help="whole takes the images as crops that are already aligned, and five-point finds and aligns their faces. "
    "[default: chosen by the images' size]",
)
holdout = together(
    click.option(
        "--split-file",
        type=NEW_FILE,
        help="Where to save the split that pifr draws for data that have none. [default: beside the input]",
    ),
    click.option("--split-seed", type=int, help="The random seed of that split. [default: 0]"),
    click.option(
        "--train-share", type=click.FloatRange(0, 1), help="The share of the subjects to train on. [default: 0.5]"
    ),
    click.option(
        "--keep-together",
        metavar="COLUMN",
        help="Use no probe that has its gallery image's value in this column, such as a burst or a visit.",
    ),
)
own_split = together(
    click.option(
        "--gallery",
        metavar="COLUMN=VALUE,...",
        callback=_values_by_column,
        help="Enroll the images with these values, and use the others as probes. [default: one frontal image each]",
    ),
    click.option("--repeats", type=click.IntRange(min=1), help="Draw this many splits, and average over them."),
    holdout,
)
metrics = click.option(
    "--metric",
    "metrics",
    multiple=True,
    help="What to measure, such as rank-1, accuracy, eer, auc, tar@0.001, open-set@0.01, or fta for the share with no "
    "face found. Repeatable.",
)
bins = click.option(
    "--bins",
    metavar="EDGES",
    callback=_numbers,
    help="Group the angles into columns with these edges, as in 0,30,60,90.",
)
_columns = together(
    metrics,
    click.option(
        "--by",
        metavar="COLUMN",
        multiple=True,
        help="Make the table's columns from this column of the samples, or from estimated_yaw or estimated_pitch. "
        "Give it twice for a two-way table.",
    ),
    click.option("--pool-sides", is_flag=True, help="Put left and right turns, such as -30 and 30, in one column."),
    bins,
)
columns = together(_columns, _as_view)
view = together(
    _columns,
    click.option(
        "--combine",
        type=click.Choice(["max", "mean"]),
        help="How to combine the scores of a subject's gallery images. [default: max]",
    ),
    click.option("--open-set", is_flag=True, help="Allow probes of people who are not in the gallery."),
    click.option("--shared-subjects", is_flag=True, help="Let training and test share subjects, though never images."),
    _as_view,
)
_frame = together(
    click.option(
        "--frame",
        type=click.Choice(["whole", "centre", "box", "aligned", "five-point", "five-point-edge"]),
        help="The part of each image to describe. aligned and five-point find and align the face.",
    ),
    click.option("--crop", metavar="WxH", help="Cut out this many pixels from the image's centre."),
    click.option("--size", metavar="WxH", help="Scale the frame to this size."),
    click.option("--mirror", is_flag=True, help="Flip the faces that look left, so that all look right."),
)
frame = together(_frame, _as_recipe)
recipe = together(
    click.option(
        "--extractor",
        help="The features: pixels, sift, patches, lbp, hog, folded-sift, sface or dlib-resnet, or your own "
        "FILE.onnx or FILE.py:name.",
    ),
    assignments(
        "--param",
        "parameters",
        metavar="KEY=VALUE",
        convert=literal,
        help="Set a parameter of the extractor. Repeatable.",
    ),
    _frame,
    click.option(
        "--low-resolution",
        metavar="WxH",
        help="Imitate a low resolution: shrink each frame to this size, and enlarge it again.",
    ),
    click.option("--flip", is_flag=True, help="Average the features of each image with those of its mirror image."),
    click.option("--yaw", is_flag=True, help="Also estimate each face's yaw, for methods that need it."),
    _as_recipe,
)
