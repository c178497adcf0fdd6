"""What pdflatex needs of a table in a plain article."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.report.escaping import latex
from pifr.report.grid import Grid
from pifr.report.latex import type_size


@given(st.text() | st.text("\\{}$&#^_%~[]*ąđéİ人\u0301"))
def test_no_character_reaches_latex_that_it_would_obey_or_cannot_set(text):
    escaped = latex(text)
    assert all(letter.isascii() or 0xC0 < ord(letter) < 0x154 or 0x2012 < ord(letter) < 0x2027 for letter in escaped)
    assert not set("ąđðþŋ") & set(escaped)  # the default encoding lacks them
    bare = re.sub(r"\$[^$]{1,10}\$", "", re.sub(r"\\[^a-zA-Z]", "", escaped))
    assert not set(bare) & set("$&#^_%") and bare.count("{") == bare.count("}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("é", r"\'{e}"),
        ("e\u0301", r"\'{e}"),
        ("í", r"\'{\i}"),
        ("λ", r"$\lambda$"),
        ("a--b", "a-{}-b"),
        ("人", "{[U+4EBA]}"),
    ],
)
def test_letters_keep_their_meaning(text, expected):
    assert latex(text) == expected


@pytest.mark.parametrize(
    ("columns", "lines", "size"), [(3, 5, "normalsize"), (3, 42, "scriptsize"), (11, 42, "scriptsize"), (30, 5, "tiny")]
)
def test_a_larger_table_gets_smaller_type(columns, lines, size):
    line = ["NA+Model-2+RF(20)", *["100.0"] * columns]
    assert type_size(Grid("", line, [line] * lines)) == size
