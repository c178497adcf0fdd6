"""Patterns such as `{subject}_{pose}.jpg`, which cut the end of an image's path into columns."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NoReturn
from unicodedata import normalize

from pifr.errors import InputError
from pifr.io.image_formats import IMAGE_SUFFIX
from pifr.io.text_files import column_name

MAX_PATTERN_FIELDS = 16
_FIELD = re.compile(r"\{([^{}]*)\}")
_FORM = re.compile(r"(?P<signed>\+d?)|0?(?P<width>[1-9]\d?)(?P<digits>d?)|d")
_ENDS_IN_SUFFIX = re.compile(IMAGE_SUFFIX + "$", re.IGNORECASE)


class AmbiguousNameError(InputError):
    """A name that the pattern can cut in two ways."""


@dataclass(frozen=True)
class _Piece:
    """Regular expressions for literal text or a field of fixed form, in a name and in the name reversed."""

    forward: str
    backward: str


class NamePattern:
    """Each `{name}` becomes a column, and `{}` stands for any text. Any image format fits any other's extension.

    `{name:2}` is two characters, `{name:2d}` two digits, `{name:d}` a whole number and `{name:+d}` a number that starts
    with its sign. One field may end in `+`: where a name holds the separator too often, that field takes the surplus.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        pieces = _FIELD.split(_ENDS_IN_SUFFIX.sub("", normalize("NFC", pattern).replace("\\", "/").removeprefix("./")))
        literals, fields = pieces[::2], [field.partition(":") for field in pieces[1::2]]
        self._names = [column_name(name.strip().removesuffix("+")) for name, _, _ in fields]
        self._wide = [place for place, (name, _, _) in enumerate(fields) if name.strip().endswith("+")]
        if "subject" not in self._names:
            self._refuse("has no {subject}")
        if "id" in self._names:
            self._refuse("has {id}, which is the name of the image's path; call it something else")
        if len(self._wide) > 1:
            self._refuse("has more than one field with +")
        if twice := [name for name, count in Counter(self._names).items() if name and count > 1]:
            self._refuse(f"has {{{twice[0]}}} twice; write {{}} for one of them")
        if any("{" in literal or "}" in literal for literal in literals):
            self._refuse("has a brace that is not closed")
        if len(fields) > MAX_PATTERN_FIELDS:
            self._refuse(f"has over {MAX_PATTERN_FIELDS} fields")
        self._depth = "".join(literals).count("/") + 1

        between = [[_literal(literals[0])]]  # what lies before, between and after the fields of free text
        for (_, _, form), literal in zip(fields, literals[1:], strict=True):
            if form.strip():
                between[-1] += [self._fixed(form.strip()), _literal(literal)]
            else:
                between.append([_literal(literal)])
        forward = ["".join(piece.forward for piece in run) for run in between]
        if "" in forward[1:-1]:
            self._refuse(
                "has two fields with nothing between them; give one a width, as in {subject:2}, "
                "or say that it starts with a sign, as in {pose:+d}"
            )
        self._from_left = _cutter(forward)
        self._from_right = _cutter(["".join(piece.backward for piece in run[::-1]) for run in between[::-1]])

    def fields(self, sample_id: str) -> dict[str, str] | None:
        """The named fields, or None where the path does not fit."""
        path = "/".join(normalize("NFC", sample_id).rpartition(".")[0].split("/")[-self._depth :])
        left, right = self._from_left.fullmatch(path), self._from_right.fullmatch(path[::-1])
        if left is None or right is None:
            return None
        values, others = list(left.groups()), [value[::-1] for value in reversed(right.groups())]
        for wide in self._wide:
            # The fields before it are cut from the left, and those after it from the right.
            widest = path[left.start(wide + 1) : len(path) - right.start(len(values) - wide)]
            values = others = [*values[:wide], widest, *others[wide + 1 :]]
        for name, value, other in zip(self._names, values, others, strict=True):
            if name and value != other:
                raise AmbiguousNameError(
                    f"the pattern {self.pattern!r} is ambiguous for {sample_id}: "
                    f"{{{name}}} may be {value!r} or {other!r}"
                )
        return {name: value for name, value in zip(self._names, values, strict=True) if name}

    def _fixed(self, form: str) -> _Piece:
        if not (parts := _FORM.fullmatch(form)):
            self._refuse(f"has the form :{form}; write :2 for a width, :d for a number, or :+d for one with its sign")
        if parts["width"]:
            characters = f"({'[0-9]' if parts['digits'] else '[^/]'}{{{parts['width']}}})"
            return _Piece(characters, characters)
        if parts["signed"]:
            return _Piece(r"([+-]\d++(?:\.\d++)?)", r"((?:\d++\.)?\d++[+-])")
        return _Piece(r"([+-]?\d++)", r"(\d++[+-]?)")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"the pattern {self.pattern!r} {cause}")


def _literal(text: str) -> _Piece:
    return _Piece(re.escape(text), re.escape(text[::-1]))


def _cutter(between: list[str]) -> re.Pattern[str]:
    """Atomic groups keep the time linear: free text ends at the first place that can end it."""
    first, *rest = between
    middle = "".join(f"(?>([^/]+?){end})" for end in rest[:-1])
    return re.compile(first + middle + (f"([^/]+?){rest[-1]}" if rest else ""), re.IGNORECASE)
