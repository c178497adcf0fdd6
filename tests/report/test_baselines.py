import pytest

from pifr.errors import InputError
from pifr.report.check import check
from pifr.results.summary import Summary

CELL = '{"method": "cosine", "column": "30", "value": 50.5}'


@pytest.fixture
def against(pifr, vectors, tmp_path):
    rows = [
        (who, pose, split, vector)
        for who, vector in (("a", [1, 0]), ("b", [0, 1]))
        for pose, split in ((0, "gallery"), (30, "probe"))
    ]
    printed = pifr("evaluate", vectors(rows), "--metric", "rank-1", "--metric", "eer", "--format", "json")
    summary = Summary.model_validate_json(printed.stdout)

    def findings(cell):
        (tmp_path / "typed.json").write_text(f'{{"cells": [\n{CELL},\n{cell}\n]}}', "utf-8-sig", newline="\r\n")
        return check(summary, tmp_path / "typed.json").findings

    return findings


def test_a_typed_cell_reads_as_the_clean_one(against):
    clean = against('{"method": "cosine", "column": "30", "value": 0.5, "metric": "eer"}')
    assert [finding.status for finding in clean] == ["ok", "ok"]
    assert against('{"Method": "Cosine", "column": 30, "VALUE": "0,5 %", "Metric": " EER", "note": "{"}') == clean
    assert against('{"method": "cosine ", "column": "+30.0", "value": 5e-1, "metric": "eer", "data": "Real"}') == clean


def test_a_cell_that_could_not_fail_or_is_not_json_is_refused(against):
    for old, new, message in [
        ("50.5", "-1", "line 3: .*from 0 to 100"),
        ("50.5", "true", "line 3: .*a figure in percent"),
        ("50.5", "50,5", "line 3: this is not JSON"),
        ("}", ', "metric": "rank"}', "line 3: .*'rank' is not a metric"),
        ("}", ', "Value": 1}', "'value' appears twice"),
        ('"column"', '"pose"', "line 3: .*column: Field required"),
    ]:
        with pytest.raises(InputError, match=rf"typed\.json.*{message}"):
            against(CELL.replace(old, new))
