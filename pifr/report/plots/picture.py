"""A figure that is drawn on demand, in one style, with users' names kept as text."""

import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axis import Axis, YAxis
from matplotlib.figure import Figure

from pifr.io.files import atomic_write
from pifr.report import escaping

WIDTH = 5.2  # inches; its text is legible both on a phone and in a paper's column
FILE_FORMATS = ("png", "pdf")
# Okabe and Ito's colours, which readers with any colour vision can tell apart. Paul Tol's follow, and are dashed.
_SAFE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
COLOURS = (*_SAFE_COLOURS, "#882255", "#999933", "#332288", "#44AA99", "#AA4499", "#999999", "#117733")
_DASHES = ("-", "--", ":", "-.")
_LETTERS_PER_INCH = 14
_LONGEST_NAME = 64
_TICK_GAP = 6  # pixels between labels that stand side by side
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 3,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "savefig.dpi": 200,
    "svg.hashsalt": "pifr",
}
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class Picture:
    """`data` says on the picture's face what it was made from. `size` is in inches, without the heading."""

    name: str
    title: str
    data: str
    size: tuple[float, float]
    draw: Callable[[Figure], None]

    def render(self, formats: Sequence[str]) -> dict[str, bytes]:
        # Ticks are made while saving, so the style has to last until then.
        with matplotlib.style.context(["default", _STYLE]):
            width, height = self.size
            wrapped = (
                textwrap.wrap(_drawable(text), int(width * _LETTERS_PER_INCH)) for text in (self.title, self.data)
            )
            heading = [line for lines in wrapped for line in lines]
            figure = Figure((width, height + 0.16 * len(heading)), layout="constrained")
            figure.suptitle("\n".join(heading), fontsize=9, linespacing=1.3)
            self.draw(figure)
            figure.draw_without_rendering()
            figure.set_layout_engine("none")  # it costs more than the drawing, and holds for every format
            for axes in figure.axes:
                _thin_ticks(axes.xaxis)
                _thin_ticks(axes.yaxis)
            files = {}
            for name in formats:
                stream = io.BytesIO()
                figure.savefig(stream, format=name, metadata=_UNDATED.get(name))
                files[name] = stream.getvalue()
            return files


def save_files(files: dict[str, bytes], folder: Path, name: str) -> list[Path]:
    """Write each format's content as `name.format`."""
    paths = [folder / f"{name}.{suffix}" for suffix in files]
    for path, content in zip(paths, files.values(), strict=True):
        with atomic_write(path) as stream:
            stream.write(content)
    return paths


def line_style(number: int) -> dict[str, Any]:
    """A row looks the same in every plot."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number // len(_SAFE_COLOURS) % len(_DASHES)]}


def shortened(name: str, length: int = _LONGEST_NAME) -> str:
    """Both ends are kept, as names often differ only in the last."""
    name = _drawable(name)
    return name if len(name) <= length else f"{name[: length // 2]}\N{HORIZONTAL ELLIPSIS}{name[1 - length // 2 :]}"


def legend_height(names: Sequence[str]) -> float:
    return 0.1 + 0.17 * -(-len(names) // _legend_columns(names))


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Beneath the axes, where it hides no curve."""
    # Named afterwards, since matplotlib before 3.10 drops an entry that starts with an underscore.
    legend = figure.legend(handles, [" "] * len(names), loc="outside lower center", ncols=_legend_columns(names))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(shortened(name))


def _thin_ticks(axis: Axis) -> None:
    """Hide each label that could touch the one before it. The label 0 stays, and the others count outwards from it."""
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high and tick.label1.get_text()]
    if len(ticks) < 2:
        return
    along = int(isinstance(axis, YAxis))
    boxes = [tick.label1.get_window_extent() for tick in ticks]
    middles = [box.get_points()[:, along].mean() for box in boxes]
    # Each is given the widest one's room, so that evenly spaced ticks stay even.
    room = max(box.size[along] for box in boxes) + (0 if along or ticks[0].label1.get_rotation() else _TICK_GAP)
    start = next((place for place, tick in enumerate(ticks) if tick.label1.get_text() == "0"), 0)
    for outwards in (range(start + 1, len(ticks)), reversed(range(start))):
        kept = start
        for place in outwards:
            if abs(middles[place] - middles[kept]) < room:
                ticks[place].label1.set_visible(False)
            else:
                kept = place


def _legend_columns(names: Sequence[str]) -> int:
    """As many as fit. A legend fills its columns from the top, and each is as wide as its longest name and a line."""
    widths = [len(shortened(name)) + 8 for name in names]
    for count in range(len(names), 1, -1):
        if sum(column.max() for column in np.array_split(widths, count)) <= WIDTH * _LETTERS_PER_INCH:
            return count
    return 1


def _drawable(text: str) -> str:
    """A letter that the font lacks would be an empty box, and so all such names alike."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    letters = escaping.one_line(text)
    return "".join(letter if font.get_char_index(ord(letter)) else escaping.code_point(letter) for letter in letters)
