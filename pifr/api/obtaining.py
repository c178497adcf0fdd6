"""Getting data and models: downloads, and synthetic stand-ins."""

import logging
from pathlib import Path

from pifr.api.arguments import PathLike, optional_path
from pifr.datasets import registry
from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.parameters import checked

logger = logging.getLogger(__name__)


def fetch(name: str, destination: PathLike | None = None, source: str | None = None) -> Path:
    """Download a public dataset or a face model, and return its folder or file.

    Args:
        name: Such as "coil20", "lfw" or "sface".
        destination: The folder to fill. The default is in the cache, where pifr looks.
        source: A mirror's address, or a local archive or folder. It is checksummed all the same.
    """
    path, credit = registry.fetch(name, optional_path(destination), source)
    logger.info("%s", credit)
    return path


def synthesize(
    layout: str,
    output: PathLike,
    *,
    subjects: int | None = None,
    size: str | tuple[int, int] | None = None,
    every_view: bool = False,
    real_size: bool = False,
    landmarks: bool = True,
    pointing04: PathLike | None = None,
) -> Path:
    """Write synthetic heads, and return their folder.

    Args:
        layout: "heads", which has a manifest, or a licensed dataset's: "multipie", "pie" or "scface".
        output: A new or empty folder, or an earlier stand-in.
        subjects, size: How many people, and the images' width and height.
        every_view: All 13 cameras under every light, not only what the papers use.
        real_size: Colour images of the licensed dataset's own size.
        landmarks: Whether to write the true landmarks. Without them, the detector has to find the faces.
        pointing04: Lay out the real Pointing'04 from this folder as Multi-PIE, in place of synthetic heads.
    """
    from pifr.datasets.synthetic.multipie_tree import pointing04_as_multipie
    from pifr.datasets.synthetic.trees import write_tree

    if pointing04 is None:
        size = checked(Recipe, extractor="", size=size).size
        return write_tree(layout, Path(output), subjects, size, every_view, real_size, landmarks)
    if layout != "multipie" or subjects or size or every_view or real_size or not landmarks:
        raise InputError("--from-pointing04 goes with the layout multipie and no other option")
    return pointing04_as_multipie(Path(pointing04), Path(output))
