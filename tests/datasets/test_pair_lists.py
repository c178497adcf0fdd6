import itertools

import pandas as pd
import pytest

from pifr.datasets.dataset import Dataset
from pifr.datasets.pair_lists import with_pairs
from pifr.errors import InputError

MATCHED = [f"{person}/1.jpg,{person}/2.jpg,1" for person in range(24)]
NEIGHBOURS = [f"{person}/1.jpg,{person ^ 1}/2.jpg,0" for person in range(24)]


@pytest.fixture
def paired(tmp_path):
    rows = sorted((f"{person}/{shot}.jpg", str(person), "") for person in range(24) for shot in (1, 2))
    dataset = Dataset("folder", tmp_path / "photos", pd.DataFrame(rows, columns=["id", "subject", "pose"], dtype=str))

    def read(lines, header="first,second,same", **options):
        (tmp_path / "pairs.csv").write_text("\n".join([header, *lines]))
        return with_pairs(dataset, tmp_path / "pairs.csv", **options)

    return read


def test_given_folds_and_any_spelling(paired, tmp_path):
    lines = [
        f"photos\\2\\1.jpg;{tmp_path}/photos/2/2.jpg;TRUE;10",
        "0/1.jpg;1/1.JPG;no;02",
        "0/1.jpg;0/Thumbs.db;1;2",
        "./0/1.jpg;0/2.jpg;1,0;2.0",
    ]
    dataset = paired(lines, "First;Second;Same;Fold")
    assert dataset.pairs.to_numpy().tolist() == [
        ["0/1.jpg", "0/2.jpg", True, "2"],
        ["0/1.jpg", "1/1.jpg", False, "2"],
        ["2/1.jpg", "2/2.jpg", True, "10"],
    ]
    assert dataset.samples.set_index("id")["fold"][["1/2.jpg", "2/1.jpg", "3/1.jpg"]].tolist() == ["2", "10", ""]


def test_drawn_folds_share_no_subject_and_follow_only_the_seed(paired):
    dataset = paired(MATCHED + NEIGHBOURS)
    pairs, fold_of = dataset.pairs, dataset.samples.set_index("id")["fold"]
    assert pairs.groupby("fold")["same"].nunique().tolist() == [2] * 10
    assert (pairs["first"].map(fold_of) == pairs["fold"]).all() and (
        pairs["second"].map(fold_of) == pairs["fold"]
    ).all()
    assert dataset.samples.groupby("subject")["fold"].nunique().max() == 1
    assert pairs.equals(paired((MATCHED + NEIGHBOURS)[::-1]).pairs)
    assert not pairs.equals(paired(MATCHED + NEIGHBOURS, seed=1).pairs)


def test_no_pair_is_lost_where_all_subjects_are_tied_together(paired, caplog):
    everyone = [f"{one}/1.jpg,{other}/1.jpg,0" for one, other in itertools.combinations(range(24), 2)]
    pairs = paired(MATCHED + everyone).pairs
    assert len(pairs) == 24 + 276
    assert pairs.groupby("fold")["same"].nunique().tolist() == [2] * 10
    assert "folds share some" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0/1.jpg,0/9.jpg,1"], "line 2: second '0/9.jpg' is not among the images"),
        (["0/1.jpg,./0/1.jpg,1"], "line 2: .* the same image"),
        (["0/1.jpg,0/2.jpg,maybe"], "line 2: same 'maybe' is not 1 or 0"),
        ([MATCHED[0], "0/1.jpg,1/2.jpg,1"], "line 3: same '1' contradicts"),
        (MATCHED, "both matched and mismatched"),
        ([MATCHED[0], NEIGHBOURS[0]], "too few subjects"),
        ([MATCHED[0] + ",1", NEIGHBOURS[0]], "line 3: fold '' is empty"),
        ([MATCHED[0] + ",1", NEIGHBOURS[0] + ",1"], "has one fold"),
    ],
)
def test_refusals(paired, lines, message):
    with pytest.raises(InputError, match=message):
        paired(lines, "first,second,same,fold")
