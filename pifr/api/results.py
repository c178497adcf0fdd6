"""Results as a notebook shows them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import pandas as pd

from pifr.api.arguments import PathLike
from pifr.report.tables import render
from pifr.results import result


class Result(result.Result):
    """A table's figures, and every attempt behind them. It prints as its table."""

    @classmethod
    def of(cls, given: result.Result | PathLike) -> Self:
        """The result itself, or the one saved in a file."""
        return cls(**vars(given)) if isinstance(given, result.Result) else cls.load(str(given))

    @property
    def cells(self) -> pd.DataFrame:
        """One line for each method, column and metric, with the fields of the JSON's `cells`."""
        return pd.DataFrame([cell.model_dump() for cell in self.summary.cells])

    def renamed(self, title: str | None = None, labels: Mapping[str, str] | None = None) -> Self:
        """The same result, as it should be printed.

        Args:
            title: The table's title.
            labels: The rows' labels, by their ids.
        """
        return replace(self, summary=self.summary.renamed(title, labels))

    def table(self, output_format: str = "table", counts: bool | None = None) -> str:
        """The result as a command prints it.

        Args:
            output_format: "table", "markdown", "latex", "csv" or "json".
            counts: Whether each row ends with its interval and count. By default it does, except in LaTeX.
        """
        return render(self.summary, output_format, counts)

    def __repr__(self) -> str:
        return self.table()

    def _repr_markdown_(self) -> str:
        return self.table("markdown")
