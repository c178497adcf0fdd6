"""What all the plots of one result share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pifr.arrays import Array
from pifr.report.cell_texts import row_names
from pifr.report.plots.picture import WIDTH, Picture, add_legend, legend_height, line_style
from pifr.results.summary import Summary

STAND_IN_LABEL = "Stand-in data, not real"

Lines = Mapping[str, tuple[Array, Array]]


@dataclass(frozen=True)
class Chart:
    """`data` is the line under each title. `names` and `styles` are by row."""

    data: str
    names: dict[str, str]
    styles: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, summary: Summary, data: str | None = None, methods: Sequence[str] = ()) -> Self:
        """`methods` lists the rows of all the results that are shown together, so that each keeps its colour."""
        order = dict.fromkeys([*methods, *(row.id for row in summary.rows if not row.skipped)])
        return cls(
            data or ". ".join([summary.title, *[STAND_IN_LABEL] * summary.is_stand_in]),
            row_names(summary),
            {row: line_style(number) for number, row in enumerate(order)},
        )

    def lines(
        self, name: str, title: str, lines: Lines, dress: Callable[[Axes], None], marker: str = "", height: float = 3.2
    ) -> Picture | None:
        """A line for each row, or None where there is none. `dress` sets the axes' names and scales."""
        if not lines:
            return None
        names = [self.names[row] for row in lines]

        def draw(figure: Figure) -> None:
            axes = figure.add_subplot()
            handles = [axes.plot(*line, marker=marker, **self.styles[row])[0] for row, line in lines.items()]
            axes.grid()
            dress(axes)
            add_legend(figure, handles, names)

        return Picture(name, title, self.data, (WIDTH, height + legend_height(names)), draw)
