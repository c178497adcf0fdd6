"""`pifr train`, and its short forms for the two papers' methods."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.grouped_help import GroupedHelp
from pifr.cli.overwrites import check_output

_training_options = options.together(
    click.argument("features", nargs=-1, required=True, type=options.FILE),
    options.output,
    options.assignments(
        "--param",
        "method_parameters",
        metavar="KEY=VALUE",
        convert=options.literal,
        help="Set any parameter that `pifr methods NAME` lists. Repeatable.",
    ),
    options.part,
    options.holdout,
    options.seed,
    options.plugins,
    options.workers_or_cluster,
)


@click.command(cls=GroupedHelp)
@click.argument("method")
@_training_options
def train(method: str, **arguments: Any) -> None:
    """Train any method, or a chain such as pca+lda.

    The method learns from the training images in FEATURES. With --protocol, the protocol chooses those images and the
    parameters. `pifr methods` lists the methods.

    \b
    Example:
      pifr train lda features.npz -o lda.npz
    """
    _train(method, **arguments)


@click.command(cls=GroupedHelp)
@click.option("--dimensions", type=int, help="The dimension of each pose's subspace. [default: from the data]")
@click.option(
    "--subspaces", type=int, help="How many subspaces lie along the path, including those of the training poses."
)
@click.option("--regions", type=int, help="Into how many groups the subspaces fall. Each gets its own metric.")
@click.option("--pfd", is_flag=True, help="Leave out the metrics, for the paper's PFD.")
@_training_options
def train_dpfd(pfd: bool, **arguments: Any) -> None:
    """Train DPFD, the discriminative pose-free descriptor.

    \b
    Example:
      pifr train-dpfd features.npz -o dpfd.npz
    """
    _train("pfd" if pfd else "dpfd", ("dimensions", "subspaces", "regions"), **arguments)


@click.command(cls=GroupedHelp)
@click.option(
    "--encoders", type=int, help="How many encoders to train. Each has its own random target for every subject."
)
@click.option(
    "--hidden", type=int, help="Hidden units in each encoder. [default: half the training subjects, at least 44]"
)
@click.option("--outputs", type=int, help="The length of each random target.")
@click.option("--iterations", type=int, help="How many L-BFGS iterations follow the closed-form start.")
@click.option(
    "--model",
    "variant",
    type=click.IntRange(1, 2),
    help="The paper's Model-1, or Model-2, which gives each pose its own first layer.",
)
@click.option("--target", type=click.Choice(["random", "frontal"]), help="What a subject's images are mapped to.")
@click.option("--penalty", type=click.Choice(["l1", "l2"]), help="The penalty on the weights. l1 makes them sparse.")
@click.option("--lambda", "strength", type=float, help="The penalty's weight, on both layers.")
@click.option(
    "--literal",
    is_flag=True,
    default=None,
    help="Train as the paper did: 400 iterations from random weights, which is slow.",
)
@click.option(
    "--true-poses", is_flag=True, help="Use test images' given poses, not estimated ones. Tables then mark the row."
)
@_training_options
def train_rfsme(strength: float | None, variant: int | None, true_poses: bool, **arguments: Any) -> None:
    """Train RF-SME, the random-faces sparse many-to-one encoder.

    If the images have poses, each pose's mean is subtracted first, and a classifier estimates the test images' poses.

    \b
    Example:
      pifr train-rfsme features.npz --encoders 4 -o rfsme.npz
    """
    own = ("encoders", "hidden", "outputs", "iterations", "model", "target", "penalty", "lambda1", "lambda2", "literal")
    _train("rfsme", own, model=variant, lambda1=strength, lambda2=strength, true_poses=true_poses, **arguments)


def _train(
    method: str, own_options: tuple[str, ...] = (), *, output: Path, method_parameters: dict[str, Any], **arguments: Any
) -> None:
    from pifr import api

    check_output(output, "model")
    given = {name: value for name in own_options if (value := arguments.pop(name)) is not None}
    model = api.train(method, parameters=method_parameters | given, **arguments)
    model.save(output)
    trained = model.fits[0].trained
    chain = " > ".join(link.name for link in model.fits[0].chain.links)
    several = f"{len(model.fits)} fits, the first " * (len(model.fits) > 1)
    people = f" of {trained['subject'].nunique()} subjects" * bool((trained["subject"] != "").all())
    click.echo(f"{output}: {chain}; {several}on {len(trained)} images{people}")
