"""The demo set: where it is kept. Nothing here loads the renderer until the set has to be made."""

import hashlib
from importlib.resources import files
from pathlib import Path

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.io.files import cache_folder, scratch_folder


def heads_folder() -> Path:
    """The demo set's folder in the cache. The first call renders it."""
    folder = cache_folder() / f"heads-{_generator_digest()}"
    if not folder.is_dir():
        from pifr.datasets.synthetic.trees import write_tree

        with scratch_folder(folder.parent) as scratch:
            draft = write_tree("heads", scratch / "heads")
            try:
                draft.rename(folder)
            except OSError:
                if not (folder / STAND_IN_MARKER).is_file():  # else another command was quicker, with the same images
                    raise
    return folder


def _generator_digest() -> str:
    sources = [source for source in files("pifr.datasets.synthetic").iterdir() if source.name.endswith(".py")]
    sources.append(files("pifr.numerics") / "raster.py")
    return hashlib.sha256(b"".join(sorted(source.read_bytes() for source in sources))).hexdigest()[:12]
