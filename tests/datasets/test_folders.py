import pytest

from pifr.datasets.folders import read_pattern, read_subject_folders
from pifr.errors import InputError


def test_subject_and_pose_folders(tree):
    samples = read_subject_folders(tree("007/a.jpg", "7/+15/a.PNG", "7/15.0/b.png", "7/notes.txt")).samples
    assert samples[["subject", "pose"]].to_numpy().tolist() == [["007", ""], ["7", "15"], ["7", "15"]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.jpg", "b/1.jpg", "loose.jpg"], "loose.jpg is not at SUBJECT/IMAGE"),
        (["a/1.jpg", "b/x/y/1.jpg"], "1.jpg is not at SUBJECT/IMAGE"),
        (["photos/a/1.jpg", "photos/b/1.jpg"], r"\(photos\) do not look like one for each subject"),
        (["Train/a/1.jpg", "test/b/1.jpg"], "do not look like one for each subject"),
        (["a/1.jpg", "b/1.jpg", "b/2.HEIC"], "convert b/2.HEIC"),
    ],
)
def test_folders_that_would_be_misread(tree, names, message):
    with pytest.raises(InputError, match=message):
        read_subject_folders(tree(*names))


@pytest.mark.parametrize(
    ("pattern", "name", "fields"),
    [
        ("{subject}_{pose}_{}.jpg", "x/007_+15_1.PNG", {"subject": "007", "pose": "15"}),
        ("{subject}_{}", "a.b_1.jpg", {"subject": "a.b", "pose": ""}),
        ("IMG ({Subject}).jpg", "img (A_b).jpg", {"subject": "A_b", "pose": ""}),
        ("{subject}_{pose}", "a_-30.jpg", {"subject": "a", "pose": "-30"}),
        ("{subject}-{pose}-{}", "a-b-c.jpg", {"subject": "a", "pose": "b"}),
        ("{subject+}_{pose}_{}.jpg", "A_b_c_30_1.jpg", {"subject": "A_b_c", "pose": "30"}),
        ("{subject}_{pose}_{+}", "A_30_x_y.jpg", {"subject": "A", "pose": "30"}),
        ("{}_{subject+}_{pose}", "1_A_b_30.jpg", {"subject": "A_b", "pose": "30"}),
        ("{split}\\{subject}/{}", "Train/a/1.jpg", {"subject": "a", "pose": "", "split": "train"}),
        ("{subject}/{visit}_{}_{}", "a/v_1_2.jpg", {"subject": "a", "pose": "", "visit": "v"}),
    ],
)
def test_fields_become_columns(tree, pattern, name, fields):
    assert read_pattern(tree(name), pattern).samples.to_dict("records") == [{"id": name, **fields}]


@pytest.mark.parametrize(
    ("pattern", "name", "message"),
    [
        ("{subject}_{pose}", "Jo_Doe_15.jpg", "may be 'Jo' or 'Jo_Doe'"),
        ("{subject}_{pose}", "a.jpg", "1 of 1 images .* do not fit"),
        ("{subject}/{subject}_{}", "a/b_1.jpg", "twice"),
        ("{subject+}_{+}", "a_1.jpg", "more than one"),
        ("{subject}" + "_{}" * 14 + "x{}", "a" + "_" * 200 + ".jpg", "do not fit"),
        ("{split}/{subject}", "test/a.jpg", "is not one of train"),
        ("{name}", "a.jpg", "has no {subject}"),
        ("{subject}{pose}", "a.jpg", "nothing between"),
        ("{subject}_{pose", "a.jpg", "not closed"),
        ("{subject}_{id}", "a.jpg", "call it something else"),
    ],
)
def test_pattern_refusals(tree, pattern, name, message):
    with pytest.raises(InputError, match=message):
        read_pattern(tree(name), pattern)
