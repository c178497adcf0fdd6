"""Writing stand-ins: the synthetic heads in the layout of a dataset."""

from pathlib import Path

from pifr.datasets.synthetic.heads_tree import write_heads
from pifr.datasets.synthetic.multipie_tree import write_multipie
from pifr.datasets.synthetic.pie_tree import write_pie
from pifr.datasets.synthetic.scface_tree import write_scface
from pifr.datasets.synthetic.shoot import Shoot
from pifr.datasets.synthetic.stand_in import new_stand_in
from pifr.errors import InputError

# Each layout's writer and default image size
LAYOUTS = {
    "heads": (write_heads, (96, 112)),
    "multipie": (write_multipie, (160, 120)),
    "pie": (write_pie, (160, 122)),
    "scface": (write_scface, (1200, 1600)),
}
REAL_SIZES = {"multipie": (640, 480), "pie": (640, 486), "scface": (1200, 1600)}
MIN_SIDE, MAX_SIDE = 16, 2048


def write_tree(
    layout: str,
    folder: Path,
    subjects: int | None = None,
    size: tuple[int, int] | None = None,
    every_view: bool = False,
    real_size: bool = False,
    landmarks: bool = True,
) -> Path:
    """Fill `folder`, which must be new, empty or an earlier stand-in, and return it.

    By default the tree has all of the dataset's subjects, and the images that the built-in protocols use. `size` is
    (width, height); in SCface it applies to the mugshots. `every_view` asks for all 13 cameras under every light.
    `real_size` gives images of the owners' size and in three channels, which take as long to read as theirs.
    """
    if layout not in LAYOUTS:
        raise InputError(f"there is no stand-in layout {layout!r}; choose from {', '.join(LAYOUTS)}")
    write, default_size = LAYOUTS[layout]
    if real_size and (size or layout not in REAL_SIZES):
        raise InputError(f"--real-size goes with the layouts {', '.join(REAL_SIZES)}, and takes the place of --size")
    width, height = REAL_SIZES[layout] if real_size else size or default_size
    shorter, longer = sorted((width, height))
    if shorter < MIN_SIDE or longer > min(2 * shorter, MAX_SIDE):
        raise InputError(
            f"a stand-in's images are {MIN_SIDE} to {MAX_SIDE} pixels high and wide, with neither side over twice "
            f"the other, not {width}x{height}"
        )
    with new_stand_in(folder) as draft:
        write(Shoot(draft, subjects, (width, height), every_view, real_size, landmarks))
    return folder
