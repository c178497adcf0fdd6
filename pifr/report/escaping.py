"""Keeping users' names as text in each markup."""

import re

from pifr.datasets.text_tables import guarded

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {"\N{PLUS-MINUS SIGN}": r"$\pm$"}
)


def one_line(text: str) -> str:
    """Without the control characters that would break a line or steer a terminal."""
    return _CONTROL.sub(" ", text)


def markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$#@]", r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def spreadsheet(text: str) -> str:
    """A signed number, such as the pose -45, is no formula."""
    return text if re.fullmatch(r"[+-]\d+(\.\d+)?", text) else guarded(text)


def latex(text: str) -> str:
    return one_line(text).translate(_LATEX)
