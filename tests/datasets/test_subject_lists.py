import pytest

from pifr.datasets.own.subject_lists import read_subject_list
from pifr.errors import InputError

POOL = ["001", "007", "07", "Ann", "Ann Lee", "José", "NA"]


@pytest.fixture
def read(tree):
    return lambda text: read_subject_list(tree({"list.csv": text}) / "list.csv", POOL, "those")


def test_a_list_as_people_type_it(read):
    text = '\ufeffNo glasses;\r\n\r\n"Ann Lee";x\r\n1.0\r\n007 since May\r\nJOSE\u0301,\r\nNA\n'
    assert read(text) == {"Ann Lee", "001", "007", "José", "NA"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann\n7\n", "line 2: '7' could be '007' or '07'"),
        ("Ann\nBo\n", "line 2: 'Bo' is not one"),
        ("x\n", "lists none"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
