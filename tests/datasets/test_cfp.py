import pytest

from pifr.datasets.registry import locate, open_dataset
from pifr.errors import InputError

PEOPLE = ["001", "002", "003", "004"]


@pytest.fixture
def root(tree):
    lists = {
        f"Protocol/Pair_list_{pose[0].upper()}.txt": "".join(
            f"{number} ../Data/Images/{person}/{pose}/01.jpg\n" for number, person in enumerate(PEOPLE, 1)
        )
        for pose in ("frontal", "profile")
    }
    folds = {"FP/01/same": "1,1", "FP/01/diff": "1,2", "FP/02/same": "4,4", "FP/02/diff": "4,3"}
    folds |= {"FF/01/same": "3,3", "FF/01/diff": "2,1"}
    return tree(
        *(f"Data/Images/{person}/{pose}/01.jpg" for person in PEOPLE for pose in ("frontal", "profile")),
        lists,
        {f"Protocol/Split/{name}.txt": text for name, text in folds.items()},
        {"Data/Fiducials/001/profile/01.txt": "11.5,21\n" * 30},
    )


@pytest.mark.parametrize("given", ["..", "", "Data", "Data/Images"])
def test_pairs_folds_and_fiducials(root, given):
    dataset = open_dataset("cfp", root / given)
    assert dataset.samples["pose"].tolist() == ["frontal", "profile"] * 4
    assert set(dataset.samples["shot"]) == {"01"}
    assert dataset.samples["fold"].tolist() == list("11112222")
    assert dataset.pairs.iloc[3].tolist() == ["004/frontal/01.jpg", "003/profile/01.jpg", False, "2"]
    assert dataset.annotation("001/profile/01.jpg").points.tolist() == [[10.5, 20]] * 30
    assert dataset.annotation("001/frontal/01.jpg") is None


def test_frontal_pairs_come_from_the_same_root(root, monkeypatch):
    dataset = open_dataset("cfp-ff", locate("cfp-ff", {"cfp": root}))
    assert dataset.name == "cfp-ff" and len(dataset.samples) == 8
    assert dataset.pairs.iloc[1].tolist() == ["002/frontal/01.jpg", "001/frontal/01.jpg", False, "1"]
    monkeypatch.setenv("PIFR_DATA", str(root.parent))
    moved = root.rename(root.with_name("cfp"))
    assert locate("cfp-ff", {}) == moved


def test_a_folder_of_crops_gets_no_fiducials(root):
    (root / "Data/Images").rename(root / "Data/Aligned")
    assert open_dataset("cfp", root).annotation is None


@pytest.mark.parametrize(
    ("gone", "message"),
    [
        ("Data/Images/002/profile/01.jpg", r"Pair_list_P.txt, line 2: .* is listed"),
        ("Protocol/Split/FP/02/diff.txt", "lacks Split/FP/02/diff.txt"),
        ("Protocol/Pair_list_P.txt", "lacks Pair_list_P.txt"),
    ],
)
def test_a_missing_file_is_named(root, gone, message):
    (root / gone).unlink()
    with pytest.raises(InputError, match=message):
        open_dataset("cfp", root)


def test_lists_as_a_spreadsheet_saves_them(root):
    clean = open_dataset("cfp", root).pairs
    for path in (root / "Protocol").rglob("*.txt"):
        text = path.read_text().replace(",", ".0;").replace(" ", "\t").replace("/", "\\")
        path.write_text(f"sep=;\nFrom the owners\n\n{text}\n;\n", "utf-8-sig", newline="\r\n")
    assert open_dataset("cfp", root).pairs.equals(clean)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("Split/FP/02/diff.txt", "", "diff.txt has no line"),
        ("Split/FP/02/diff.txt", "4,3\n3,4", "has 1 pairs and .*diff.txt has 2"),
        ("Split/FP/02/diff.txt", "4,9", "diff.txt, line 1: .* not '4 9'"),
        ("Pair_list_P.txt", "1 001/profile/01.jpg\n1 002/profile/01.jpg", "line 2: expected a number of its own"),
    ],
)
def test_no_pair_is_lost_or_changed_unnoticed(root, name, text, message):
    (root / "Protocol" / name).write_text(text)
    with pytest.raises(InputError, match=message):
        open_dataset("cfp", root)


def test_the_order_of_a_list_changes_nothing(root):
    found = []
    for text in ("1,2\n2,1", "2,1\n1,2"):
        for path in (root / "Protocol/Split/FF").rglob("*.txt"):
            path.write_text(text if path.stem == "diff" else "3,3\n4,4")
        found.append(open_dataset("cfp-ff", root).pairs)
    assert found[0].equals(found[1])
