import csv
import io
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.errors import InputError
from pifr.io import text_tables
from pifr.io.numerals import to_number, to_numbers
from pifr.io.text_files import read_words
from pifr.io.text_tables import guarded, read_table, unguarded, write_table

CLEAN = "path,subject,visit_date\na.jpg,007,x\nb.jpg,7,\nc.jpg,NA,z\n"
ROWS = [["a.jpg", "007", "x"], ["b.jpg", "7", ""], ["c.jpg", "NA", "z"]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, required=("path", "subject"), *options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, required, *options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("7,\n", "7\n"),
        CLEAN.replace("path,subject,visit_date", '# Path,"SUBJECT", Visit Date'),
        "Photos, spring; path\n\n" + CLEAN,
        'Photos, "spring\n' + CLEAN.replace(",", "\t").replace("z\n", "z\n\t\t\n"),
        CLEAN.replace("7,\n", "7\n").replace("z\n", "z,,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("c.jpg", "\ufeffpath,subject,visit_date\nc.jpg"),
        pd.read_csv(io.StringIO(CLEAN), dtype=str, keep_default_na=False).to_csv(),
    ],
)
def test_files_as_people_save_them_read_alike(read, text):
    cells = read(text).cells
    assert list(cells) == ["path", "subject", "visit_date"]
    assert cells.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not a CSV table with the columns path, subject"),
        ("Title\npath,person\na,b\n", "line 2: no column 'subject' among 'path', 'person'"),
        ("path,subject\n", "line 1: there are no rows"),
        ("path,subject,Path\na,b,c\n", "line 1: the column 'path' appears twice"),
        ("path,subject\n\na,b\nc,\n", "line 4: the column 'subject' is empty"),
        ("path,subject\na,Doe, Jo\n", "line 2: a cell has no heading"),
        ("path,subject,\na,Doe, Jo\n", "line 2: a cell has no heading"),
        ('path,subject\na,"b\nc,d\ne,f\n', "line 2: a quotation mark"),
        ('path,subject\n"a,b\nc,d\n"e,f\n', "line 2: a quotation mark"),
        ("path,subject\na,José\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ('path,subject,note\na,b,"two\nlines"\nc,,d\n', "line 4: the column 'subject' is empty"),
        ("path subject pose\na.jpg ann 0\nb.jpg 15\n", "line 3: a cell is missing"),
        ('[{"path": "a.jpg", "subject": "ann"}]', "is JSON or XML. Here pifr reads a CSV table"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
        (CLEAN.encode("utf-16-le"), "line 1: there is a NUL"),
    ],
)
def test_errors_name_file_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(content)


def test_a_column_may_have_several_names(read):
    assert list(read("File,x\na,1\n", [("path", "file")]).cells) == ["path", "x"]


def numbers(read, text):
    return read("a;b;c\n" + text, ["a"], lambda header: ["a", "b"]).numbers.to_numpy()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;NA\n1,250;\n", [[1.5, np.nan], [1.25, np.nan]]),
        ("1,250;2;22,5\n", [[1.25, 2]]),
        ("1.250;2\n", [[1.25, 2]]),
        ("1,200.5;1'200\n", [[1200.5, 1200]]),
        ("1.200,5;1\xa0200,5\n", [[1200.5, 1200.5]]),
        ("\N{MINUS SIGN}1e-2;-3\n", [[-0.01, -3]]),
    ],
)
def test_numbers(read, text, expected):
    np.testing.assert_array_equal(numbers(read, text), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1;2\n1;x\ny;2\n", "line 3: b 'x' is not a number"),
        ("1;inf\n", "line 2: b 'inf' is not a number"),
        ("1;1_0\n", "line 2: b '1_0' is not a number"),
        ("1,250;1.5\n", "line 2: a '1,250' may be thousands"),
        ("1,5;2\n3;1.250\n", "line 3: b '1.250' may be thousands"),
    ],
)
def test_doubtful_numbers_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        numbers(read, text)


def test_the_cell_that_shows_the_decimal_mark_may_stand_anywhere(read):
    rows = ["1,250;2\n"] * 2000 + ["1,5;2\n"]
    np.testing.assert_array_equal(numbers(read, "".join(rows)), numbers(read, "".join(rows[::-1]))[::-1])


@given(st.lists(st.one_of(st.text("019.,-e_ nafi", max_size=6), st.floats().map(repr)), max_size=3))
def test_many_numbers_read_as_each_alone(texts):
    np.testing.assert_array_equal(to_numbers(texts), np.array([to_number(text) for text in texts], float))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_reads_back_with_either_decimal_mark(number):
    assert to_number(repr(number)) == to_number(repr(number).replace(".", ",")) == number


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1_000", "1,2.5", "12 px"])
def test_what_is_no_number(text):
    assert to_number(text) is None


CELLS = st.text("ab,;\t\"' =-@é", min_size=1, max_size=6).filter(lambda cell: cell == cell.strip())


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_agrees_with_the_csv_writer(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("path", "subject"), *rows])
    assert list(read(text.getvalue()).cells.itertuples(index=False, name=None)) == [
        tuple(map(unguarded, row)) for row in rows
    ]


@given(st.text('a1,;\t"\n\r\0 #', max_size=40))
def test_any_text_gives_a_table_or_one_error(read, body):
    try:
        assert (read("path,subject\n" + body).cells != "").all(axis=None)
    except InputError as error:
        assert "table.csv" in str(error) and "\n" not in str(error)


@given(CELLS)
def test_guarded_text_is_no_formula_and_comes_back(cell):
    assert guarded(cell)[0] not in "=+-@"
    assert unguarded(guarded(cell)) == cell


def test_written_tables_are_guarded(tmp_path):
    write_table(tmp_path / "out.csv", pd.DataFrame({"=name": ["=1+1", "007"]}))
    assert (tmp_path / "out.csv").read_text() == "'=name\n'=1+1\n007\n"


def test_words_keep_their_line_numbers(tmp_path):
    (tmp_path / "list.txt").write_bytes("\ufeff# note\r\na\t1, 2\r\n\r\nb;3\r\n1,2\n1,5 -2,5\n".encode())
    assert read_words(tmp_path / "list.txt") == [
        (2, ["a", "1", "2"]),
        (4, ["b", "3"]),
        (5, ["1", "2"]),
        (6, ["1,5", "-2,5"]),
    ]


TEXTS = ["x", "007", " y ", "NA", "é", "'-1", '"q"', ' "q" ', "", '"a,b"', 'x"', "\ufeffx", "#"]
NUMBERS = ["1", "0.125", "-1e-3", " 2", "2 ", "", "NaN", "na", "1.250", '"3"']
LINES = st.tuples(*map(st.sampled_from, (TEXTS, NUMBERS, TEXTS)), st.sampled_from([3, 3, 3, 0, 1, 2, 4]))


@given(st.lists(LINES, max_size=4), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_agrees_with_the_csv_reader_on_ragged_rows(read, lines, separator, end, has_title):
    rows = [("a", "n", "b"), *((*line[:3], "")[: line[3]] for line in lines), ("z", "6", "")]
    text = f"Title{end}{end}" * has_title + end.join(map(separator.join, rows))
    table = read(text, ["a", "n"], lambda header: ["n"], ["a"])
    plain = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    expected = {}
    for line, row in list(enumerate(plain, 1))[1 + 2 * has_title :]:
        a, n, b = (unguarded(cell.lstrip("\ufeff").strip()) for cell in [*row, "", "", ""][:3])
        if a or b or to_number(n) is not None:
            expected[line] = a, b, to_number(n)
    found = table.cells.assign(n=table.numbers["n"].astype(object).replace(np.nan, None))
    assert {line: tuple(row) for line, *row in found.itertuples() if row != ["", "", None]} == expected


def test_spaces_separate_where_nothing_else_does(read):
    assert read("# path  subject\n a.jpg\t007 \n\nb.jpg   7\n").cells.to_dict("split") == {
        "index": [2, 4],
        "columns": ["path", "subject"],
        "data": [["a.jpg", "007"], ["b.jpg", "7"]],
    }


def test_an_odd_row_far_down_a_long_file_is_read_as_one_at_its_top(read):
    body = "a,1\n" * 300_000
    table = read(f'path,n\n{body}\nb,"2,5",,\n', ["path"], lambda header: ["n"])
    assert table.numbers["n"].iloc[-2:].to_dict() == {300_001: 1, 300_003: 2.5}
    with pytest.raises(InputError, match="line 300002: a cell has no heading"):
        read(f"path,n\n{body}b,2,3\n", ["path"], lambda header: ["n"])


@given(
    st.lists(st.lists(st.sampled_from(["a", "007", "7", " b", "", "1.5", "path", '"c\nd"']), max_size=4), max_size=8),
    st.integers(1, 12),
)
def test_a_file_reads_alike_wherever_it_is_cut_into_pieces(tmp_path_factory, lines, size):
    path = tmp_path_factory.getbasetemp() / "pieces.csv"
    path.write_text("\n".join(["path,subject,x", "a,b,1", *map(",".join, lines)]))

    def outcome():
        try:
            table = read_table(path, ["path"], lambda _: ["x"], categories=True)
        except InputError as error:
            return str(error)
        return table.cells.to_csv(), table.numbers.to_csv(), table.cells["path"].cat.categories.tolist()

    whole = outcome()
    with mock.patch.object(text_tables, "_PIECE_BYTES", size):
        assert outcome() == whole
