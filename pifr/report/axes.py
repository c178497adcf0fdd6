"""What a table's columns stand for: which column of the samples they follow, and whether they are angles."""

import re
from dataclasses import dataclass
from typing import Self

from pifr.poses import angle_of
from pifr.protocol.columns import UNKNOWN, ordered_columns
from pifr.protocol.schema import AVERAGE
from pifr.results.summary import Summary

_ANGLE_NAME = re.compile(r"(?:^|[\W_])(?:pose|yaw|pitch|roll|pan|tilt|angle|azimuth|elevation)(?:$|[\W_])", re.I)


@dataclass(frozen=True)
class Axis:
    """`name` is "" where the columns follow nothing, as when each is an experiment."""

    name: str
    values: list[str]

    @classmethod
    def of(cls, summary: Summary) -> tuple[Self, ...]:
        """Two for a two-way table, whose columns are named like "30, -15", and else one."""
        columns = [column for column in summary.columns if column not in (AVERAGE, UNKNOWN)]
        if len(summary.by) < 2:
            return (cls("".join(summary.by), columns),)
        sides = [[split_column(column)[side] for column in columns] for side in (0, 1)]
        return tuple(cls(name, ordered_columns(values)) for name, values in zip(summary.by, sides, strict=True))

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @property
    def is_in_degrees(self) -> bool:
        ends = (end for value in self.values for end in value.split(" to "))
        return bool(_ANGLE_NAME.search(self.name)) and all(angle_of(end) is not None for end in ends)

    @property
    def title(self) -> str:
        return self.words[:1].upper() + self.words[1:] + " (degrees)" * self.is_in_degrees

    def headings(self) -> dict[str, str]:
        """Each value as it is set in print."""
        if not self.is_in_degrees:
            return {value: value for value in self.values}
        return {
            value: " to ".join(f"{angle_of(end):g}\N{DEGREE SIGN}" for end in value.split(" to "))
            for value in self.values
        }


def split_column(column: str) -> tuple[str, str]:
    across, _, down = column.partition(", ")
    return across, down
