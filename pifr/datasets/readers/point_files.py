"""The points and boxes that a dataset's owners marked, which hold only for the owners' own images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation
from pifr.io.numerals import to_number, to_numbers
from pifr.io.text_files import line_error


def numbers_on_line(path: Path, line: int, words: list[str], count: int) -> Floats:
    numbers = [to_number(word) for word in words]
    if len(numbers) != count or None in numbers:
        raise line_error(path, line, f"expected {count} numbers, not {' '.join(words)[:60]!r}")
    return np.array(numbers)


def points_on_lines(path: Path, lines: Sequence[tuple[int, list[str]]]) -> Floats:
    """(lines, 2), from an x and a y on each."""
    numbers = to_numbers([word for _, words in lines for word in words])
    if np.isnan(numbers).any() or any(len(words) != 2 for _, words in lines):
        for line, words in lines:
            numbers_on_line(path, line, words, 2)
    return numbers.reshape(-1, 2)


def if_it_fits(annotation: Annotation, image: Path | str) -> Annotation | None:
    """Nothing where the marks lie off the image, which is then a crop or a smaller copy under the owners' name."""
    marks = np.reshape(annotation.box if annotation.points is None else annotation.points, (-1, 2))  # type: ignore[arg-type]
    try:
        with Image.open(image) as header:
            size = header.size
    except OSError, Image.DecompressionBombError:
        return annotation  # whoever decodes the image reports what is wrong with it
    return annotation if (marks.mean(axis=0) < size).all() else None
