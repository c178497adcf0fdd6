"""`pifr train`, and its short forms for the two papers' methods."""

from pathlib import Path
from typing import Any

import click

from pifr.cli import options
from pifr.cli.overwrites import check_output

_training_options = options.together(
    click.argument("features", nargs=-1, required=True, type=options.FILE),
    options.output,
    options.assignments(
        "--param", "parameters", metavar="KEY=VALUE", convert=options.literal, help="One of the method's parameters."
    ),
    options.part,
    options.holdout,
    options.seed,
    options.plugins,
    options.workers_or_cluster,
)


@click.command()
@click.argument("method")
@_training_options
def train(method: str, **arguments: Any) -> None:
    """Train any method, or a chain such as pca+lda.

    It learns from the features' train rows or, with --protocol, from the protocol's training samples and with its
    row's parameters. `pifr methods` lists the methods.

    \b
    Example:
      pifr train lda features.npz -o lda.npz
    """
    _train(method, **arguments)


@click.command()
@click.option("--dimensions", type=int, help="Of each pose's subspace.")
@click.option("--subspaces", type=int, help="How many lie along the path, the real poses among them.")
@click.option("--regions", type=int, help="How many runs of subspaces get a metric each.")
@click.option("--pfd", is_flag=True, help="Leave out the metrics, for the paper's PFD.")
@_training_options
def train_dpfd(pfd: bool, **arguments: Any) -> None:
    """Train the discriminative pose-free descriptor.

    \b
    Example:
      pifr train-dpfd features.npz -o dpfd.npz
    """
    _train("pfd" if pfd else "dpfd", ("dimensions", "subspaces", "regions"), **arguments)


@click.command()
@click.option("--encoders", type=int, help="How many random faces each subject gets.")
@click.option("--hidden", type=int, help="Units in each encoder. [default: half the training subjects]")
@click.option("--outputs", type=int, help="Values in each random face.")
@click.option("--iterations", type=int, help="Of L-BFGS, after the closed-form start.")
@click.option("--model", type=click.IntRange(1, 2), help="2 gives each pose its own first layer.")
@click.option("--target", type=click.Choice(["random", "frontal"]), help="What a subject's images are mapped to.")
@click.option("--penalty", type=click.Choice(["l1", "l2"]), help="On the weights; l1 makes them sparse.")
@click.option("--lambda", "strength", type=float, help="The penalty's weight, on both layers.")
@click.option(
    "--true-poses", is_flag=True, help="Use test images' given poses, not estimated ones. Tables then mark the row."
)
@_training_options
def train_rfsme(strength: float | None, true_poses: bool, **arguments: Any) -> None:
    """Train the random-faces sparse many-to-one encoder.

    Where the images have poses, they are centred by pose first, and a classifier learns to tell a test image's.

    \b
    Example:
      pifr train-rfsme features.npz --encoders 4 -o rfsme.npz
    """
    own = ("encoders", "hidden", "outputs", "iterations", "model", "target", "penalty", "lambda1", "lambda2")
    _train("rfsme", own, lambda1=strength, lambda2=strength, true_poses=true_poses, **arguments)


def _train(
    method: str, own_options: tuple[str, ...] = (), *, output: Path, parameters: dict[str, Any], **arguments: Any
) -> None:
    from pifr import api

    check_output(output, "model")
    given = {name: value for name in own_options if (value := arguments.pop(name)) is not None}
    model = api.train(method, parameters=parameters | given, **arguments)
    model.save(output)
    trained = model.fits[0].trained
    chain = " > ".join(link.name for link in model.fits[0].chain.links)
    several = f"{len(model.fits)} fits, the first " * (len(model.fits) > 1)
    click.echo(f"{output}: {chain}; {several}on {len(trained)} images of {trained['subject'].nunique()} subjects")
