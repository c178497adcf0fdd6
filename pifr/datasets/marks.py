"""The points and boxes that a dataset's owners marked, which hold only for the owners' own images."""

from pathlib import Path

import numpy as np
from PIL import Image

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation
from pifr.datasets.numerals import to_number
from pifr.datasets.text_files import line_error


def numbers_on_line(path: Path, line: int, words: list[str], count: int) -> Floats:
    numbers = [to_number(word) for word in words]
    if len(numbers) != count or None in numbers:
        raise line_error(path, line, f"expected {count} numbers, not {' '.join(words)[:60]!r}")
    return np.array(numbers)


def if_it_fits(annotation: Annotation, image: Path) -> Annotation | None:
    """Nothing where the marks lie off the image, which is then a crop or a smaller copy under the owners' name."""
    marks = np.reshape(annotation.box if annotation.points is None else annotation.points, (-1, 2))  # type: ignore[arg-type]
    try:
        with Image.open(image) as header:
            size = header.size
    except (OSError, Image.DecompressionBombError):
        return annotation  # whoever decodes the image reports what is wrong with it
    return annotation if (marks.mean(axis=0) < size).all() else None
