import pytest

from tests.people import People


@pytest.mark.parametrize(
    ("column", "expected"), [("pitch", {"0"}), ("tilt", {"0"}), ("roll", {"0"}), ("camera", {"0", "+0", "0.0"})]
)
def test_an_angle_has_one_column_however_it_is_spelled(cells, tmp_path, column, expected):
    people = People.make(identity=0.4)
    manifest, *others = people.write_sources(tmp_path)
    header, *rows = manifest.read_text().splitlines()
    spelled = [f"{row},{('0', '+0', '0.0')[number % 3]}" for number, row in enumerate(rows)]
    manifest.write_text("\n".join([f"{header},{column}", *spelled]))
    table = cells("run", manifest, *others, "--method", "e", "--by", column)
    assert {name for _, name in table} - {"average"} == expected
