"""A table as rows of text."""

from dataclasses import dataclass, field


class Best(str):
    """The text of a figure that no other row beats, for the formats that set it in bold."""


@dataclass(frozen=True)
class Grid:
    """A line that starts with two spaces belongs to the one above. `parts` are tables that break this one down."""

    caption: str
    header: list[str]
    lines: list[list[str]]
    parts: list[Grid] = field(default_factory=list)
