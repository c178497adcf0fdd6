"""Keeping users' names as text in each markup."""

import re
import unicodedata

from pifr.errors import one_line as one_line
from pifr.io.text_tables import guarded

# All that LaTeX sets with no package and its default fonts.
_GREEK = {
    unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name.replace('mbda', 'mda')}"): name
    for name in re.findall(
        r"\w+",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
        "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
    )
}
_MATHS = _GREEK | {"±": "pm", "\N{MULTIPLICATION SIGN}": "times", "≤": "leq", "≥": "geq", "→": "to", "µ": "mu"}
_LATEX = (
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}", "°": r"$^\circ$", "\N{MINUS SIGN}": "$-$", "\N{NO-BREAK SPACE}": "~"}
    | {character: rf"$\{name}$" for character, name in _MATHS.items()}
    | {character: character for character in "ßæÆœŒøØłŁ\u0131\u2013\u2014\u2018\u2019\u201c\u201d\u2026"}
)
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)


def markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$#@]", r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def markdown_line(text: str) -> str:
    """For the start of a line, where a sign or a number would begin a list, a rule or a quotation."""
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+>]))", r"\1\\", markdown(text).strip())


def spreadsheet(text: str) -> str:
    """A signed number, such as the pose -45, is no formula."""
    return text if re.fullmatch(r"[+-]\d+(\.\d+)?", text) else guarded(text)


def code_point(character: str) -> str:
    """For a character that the fonts at hand do not have."""
    return f"[U+{ord(character):04X}]"


def latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # a pair would merge into a dash or quote


def _latex_character(character: str) -> str:
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    base, accent = parts[0], _ACCENTS.get(parts[1:])
    if accent and base.isascii() and base.isalpha():
        dotless = "\\" * (base in "ij" and accent not in "dc")
        return rf"\{accent}{{{dotless}{base}}}"
    return f"{{{code_point(character)}}}"
