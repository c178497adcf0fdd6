import pytest

from pifr.datasets.registry import open_source
from pifr.errors import InputError


def test_subject_and_pose_folders(tree):
    samples = open_source(tree("007/a.jpg", "7/+15/a.PNG", "7/15.0/b.png", "7/notes.txt")).samples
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
        open_source(tree(*names))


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
        (
            "person{subject:2}{series:1d}{:2}{pitch:+d}{pose:+}.jpg",
            "Person01/person01143+0-45.jpg",
            {"subject": "01", "pose": "-45", "series": "1", "pitch": "+0"},
        ),
        ("{subject}{pitch:+d}{pose:+d}", "Jo-Ann-7.5+30.jpg", {"subject": "Jo-Ann", "pose": "30", "pitch": "-7.5"}),
        ("{subject}{shot:d}", "ann12.jpg", {"subject": "ann", "pose": "", "shot": "12"}),
        ("{subject:03d}{}", "007ab.jpg", {"subject": "007", "pose": ""}),
        ("{subject}-{pose:d}", "Jo-Ann--30.jpg", {"subject": "Jo-Ann", "pose": "-30"}),
    ],
)
def test_fields_become_columns(tree, pattern, name, fields):
    assert open_source(tree(name), pattern=pattern).samples.to_dict("records") == [{"id": name, **fields}]


@pytest.mark.parametrize(
    ("pattern", "name", "message"),
    [
        ("{subject}_{pose}", "Jo_Doe_15.jpg", "may be 'Jo' or 'Jo_Doe'"),
        ("{subject}_{pose}", "a.jpg", "1 of 1 images .* do not fit"),
        ("{subject}/{subject}_{}", "a/b_1.jpg", "twice"),
        ("{subject+}_{+}", "a_1.jpg", "more than one"),
        ("{subject}" + "_{}" * 14 + "x{}", "a" + "_" * 200 + ".jpg", "do not fit"),
        ("{split}/{subject}", "test/a.jpg", "is not one of train"),
        ("{subject:2}{pose:+d}", "0130.jpg", "do not fit"),
        ("{subject:2d}", "ab.jpg", "do not fit"),
        ("{subject:x}", "a.jpg", "has the form :x"),
        ("{name}", "a.jpg", "has no {subject}"),
        ("{subject}{pose}", "a.jpg", "nothing between"),
        ("{subject}_{pose", "a.jpg", "not closed"),
        ("{subject}_{id}", "a.jpg", "call it something else"),
    ],
)
def test_pattern_refusals(tree, pattern, name, message):
    with pytest.raises(InputError, match=message):
        open_source(tree(name), pattern=pattern)


@pytest.mark.parametrize(
    ("globs", "left"),
    [
        (["*_MASK.png"], ["a/1.png", "a/thumbs/1.png", "masked/2.png"]),
        (["thumbs", "*mask.*"], ["a/1.png", "masked/2.png"]),
        (["thumbs/", "mask*.png"], ["a/1.png", "a/1_mask.png", "masked/2.png"]),
        (["**/thumbs/**", "data/a/1_*"], ["a/1.png", "masked/2.png"]),
        (["a\\thumbs\\*", "data"], ["a/1.png", "a/1_mask.png", "masked/2.png"]),
    ],
)
def test_excluded_files_are_left_out_of_every_kind_of_source(tree, globs, left):
    names = ["a/1.png", "a/1_mask.png", "a/thumbs/1.png", "masked/2.png"]
    root = tree(*names, {"list.csv": "path,subject\n" + "".join(f"{name},x\n" for name in names)})
    for source, options in ((root, {}), (root, {"pattern": "{subject}"}), (root / "list.csv", {})):
        assert open_source(source, exclude=globs, **options).samples["id"].tolist() == left


def test_a_named_dataset_excludes_too_and_an_idle_glob_is_named(tree, caplog):
    root = tree("obj1__0.png", "obj1__1.png", "masks/obj1__0.png")
    assert len(open_source(root, "coil20", exclude=["masks", "*.gif"]).samples) == 2
    assert "no file fits *.gif" in caplog.text


@pytest.mark.parametrize("pattern", ["{subject}-{pose}", "{subject}-{pose:d}"])
@pytest.mark.parametrize("folder", ["", "maps/"])
def test_following_the_advice_leaves_masks_out(tree, pattern, folder):
    photos = [f"{name}-{pose}" for name in ("ann", "bo") for pose in (0, 30)]
    root = tree(*(f"{name}.jpg" for name in photos), *(f"{folder}{name}-map.png" for name in photos))
    with pytest.raises(InputError, match="--exclude '") as refusal:
        open_source(root, pattern=pattern)
    assert "+" not in str(refusal.value)
    samples = open_source(root, pattern=pattern, exclude=[str(refusal.value).split("'")[-2]]).samples
    assert samples["subject"].tolist() == ["ann", "ann", "bo", "bo"]


def test_masks_that_fit_and_files_that_are_no_images_are_named(tree, caplog):
    open_source(tree("a/1.jpg", "a/1_mask.png", "b/2.jpg", "b/3.CR2", "b/4.cr2", "b/5.cr2", "README", ".DS_Store"))
    assert "--exclude '*_mask.*'" in caplog.text
    assert "3 .cr2 (b/3.CR2, b/4.cr2 and 1 more), 1 with no ending (README)\n" in caplog.text
