import itertools

import pandas as pd
import pytest

from pifr.datasets.dataset import Dataset
from pifr.datasets.own.pair_lists import read_pair_list
from pifr.datasets.own.paired import open_paired, with_pairs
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
    ring = [f"{one}/1.jpg,{(one + step) % 24}/1.jpg,0" for one in range(24) for step in (1, 2)]
    pairs = paired(MATCHED + ring).pairs
    assert len(pairs) == 24 + 48
    assert pairs.groupby("fold")["same"].nunique().tolist() == [2] * 10
    assert "in several folds" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0/1.jpg,0/9.jpg,1"], "line 2: second '0/9.jpg' is not among the images"),
        (["0/1.jpg,./0/1.jpg,1"], "line 2: .* the same image"),
        (["0/1.jpg,0/2.jpg,maybe"], "line 2: same 'maybe' is not 1 or 0"),
        ([MATCHED[0], "0/1.jpg,1/2.jpg,1"], "line 3: the label contradicts the subjects of the two images, 0 and 1"),
        (MATCHED, "both matched and mismatched"),
        ([MATCHED[0] + ",1", NEIGHBOURS[0]], "line 3: fold '' is empty"),
    ],
)
def test_refusals(paired, lines, message):
    with pytest.raises(InputError, match=message):
        paired(lines, "first,second,same,fold")


def test_a_list_that_makes_no_two_folds_has_none(paired):
    images = [(person, shot) for person in range(24) for shot in (1, 2)]
    every = [f"{a}/{i}.jpg,{b}/{j}.jpg,{int(a == b)}" for (a, i), (b, j) in itertools.combinations(images, 2)]
    for lines in (every, [MATCHED[0], NEIGHBOURS[0]], [f"{line},7" for line in MATCHED + NEIGHBOURS]):
        dataset = paired(lines, "first,second,same,fold")
        assert dataset.pairs["fold"].tolist() == [""] * len(lines)
        assert set(dataset.samples["fold"]) == {""}


# Ten folds, of two matched pairs and then two mismatched.
PAIRS = [
    (f"P{2 * fold + a}", f"P{2 * fold + b}", fold) for fold in range(10) for a, b in ((0, 0), (1, 1), (0, 1), (1, 0))
]
MATCHED_FIRST = sorted(PAIRS, key=lambda pair: pair[0] != pair[1])


def image(name, shot):
    return f"{name}/{name}_000{shot}.jpg"


def lfw_line(a, b):
    return f"{a}\t1\t2" if a == b else f"{a}\t1\t{b}\t2"


FORMS = {
    "label first": ("", PAIRS, lambda a, b: f"{int(a == b)} {image(a, 1)} {image(b, 2)}"),
    "under a header": ("flag a b\n", PAIRS, lambda a, b: f"{int(a == b)} {image(a, 1)} {image(b, 2)}"),
    "label last": ("", MATCHED_FIRST, lambda a, b: f"{image(a, 1)} {image(b, 2)} {1 if a == b else -1}"),
    "under a count": ("40\n", PAIRS, lambda a, b: f"{image(a, 1)},{image(b, 2)},{a == b}"),
    "lfw": ("10\t2\n", PAIRS, lfw_line),
    "rfw": ("", PAIRS, lfw_line),
    "sllfw": ("", PAIRS, lambda a, b: f"{image(a, 1)}\n{image(b, 2)}"),
    "cplfw": ("", MATCHED_FIRST, lambda a, b: f"{image(a, 1)} {int(a == b)}\n{image(b, 2)} {int(a == b)}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_benchmarks_forms_keep_their_order_and_folds(tmp_path, form):
    head, pairs, line = FORMS[form]
    (tmp_path / "pairs.txt").write_text(head + "".join(f"{line(a, b)}\r\n" for a, b, _ in pairs))
    expected = [[image(a, 1), image(b, 2), a == b, str(fold + 1)] for a, b, fold in pairs]
    assert read_pair_list(tmp_path / "pairs.txt")[["first", "second", "same", "fold"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 1\nA 1 2\nA 1 B 1\nC 1 2", "has 3 pairs, but its line of counts promises 2 folds of 2"),
        ("A 1 2\nA 1 B", "line 2: expected a name and two numbers"),
        ("A 1 B\nA 1 2", "line 1: this is not laid out as line 2"),
        ("a.jpg b.jpg 1\na.jpg c.jpg", "line 2: the column 'same' is empty"),
        ("a.jpg b.jpg\na.jpg c.jpg", "line 1: .* is not a label"),
        ("a.jpg b.jpg 1 x", "line 1: .* give the list a header"),
        ("a.jpg 1\nb.jpg 0", "line 2: .* disagrees"),
        ("a.jpg\nb.jpg", "line 1: .* neither a label nor a person's folder"),
        ("A/a.jpg\nA/b.jpg\nB/a.jpg", "line 3: the last pair has only one image"),
        ("first,second,fold\na.jpg,b.jpg,1", "line 1: no column 'same'"),
    ],
)
def test_a_faulty_list_names_its_line(tmp_path, text, message):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pair_list(tmp_path / "pairs.txt")


@pytest.mark.parametrize("folders", [[""], ["a/", "b/"], ["crops/"]])
def test_where_nothing_names_the_people_folds_keep_matched_images_together(tree, folders):
    names = [f"{folders[person // 2 % len(folders)]}{person}-{shot}.jpg" for person in range(24) for shot in range(3)]
    root = tree({f"photos/{name}": "" for name in [*names, f"{folders[0]}unlisted.jpg"]})
    rows = [(names[at], names[at + 1], True, "near") for at in range(72) if at % 3 < 2]
    rows += [(names[3 * person], names[3 * (person ^ 1) + 2], False, "far") for person in range(24)]
    listed = pd.DataFrame(rows, columns=["first", "second", "same", "Pose Gap"])
    dataset = open_paired(root / "photos", listed)
    samples, pairs = dataset.samples, dataset.pairs
    assert samples["id"].tolist() == sorted(names) and set(samples["subject"]) == {""}
    assert samples.groupby(samples["id"].str.partition("-")[0])["fold"].nunique().max() == 1
    assert pairs.groupby("fold")["same"].nunique().tolist() == [2] * 10
    assert pairs["pose_gap"].eq("near").equals(pairs["same"])
    assert open_paired(pd.DataFrame({"path": names}), listed, check_files=False).pairs.equals(pairs)


def test_longer_and_shorter_paths_join_unless_they_are_ambiguous(paired):
    longer = [
        ",".join([*(f"/elsewhere/{name}" for name in line.split(",")[:2]), line[-1]]) for line in MATCHED + NEIGHBOURS
    ]
    assert paired(longer).pairs.equals(paired(MATCHED + NEIGHBOURS).pairs)
    with pytest.raises(InputError, match=r"1.jpg could be 0/1.jpg, 1/1.jpg"):
        paired(["1.jpg,0/2.jpg,1"])
    with pytest.raises(InputError, match=r"names 0/1.jpg twice"):
        paired(["old/0/1.jpg,0/2.jpg,1", "new/0/1.jpg,1/2.jpg,0"])
