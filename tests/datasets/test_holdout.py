from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pifr.datasets.dataset import Dataset
from pifr.datasets.holdout import assign_split
from pifr.errors import InputError


def people(subjects, shots=6):
    rows = [
        (f"{subject}/{shot}.jpg", str(subject), ["0", "30"][shot % 2], str(shot // 2))
        for subject in subjects
        for shot in range(shots)
    ]
    return Dataset("folder", Path(), pd.DataFrame(sorted(rows), columns=["id", "subject", "pose", "visit"], dtype=str))


def splits(dataset, path, **options):
    return assign_split(dataset, path, **options).samples.set_index("id")["split"]


def assert_sound(samples):
    for _, own in samples.groupby("subject"):
        if set(own["split"]) != {"train"}:
            gallery = own[own["split"] == "gallery"]
            assert gallery["pose"].tolist() == ["0"]
            assert "train" not in set(own["split"])
            assert gallery["visit"].item() not in set(own["visit"][own["split"] == "probe"])


@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(2, 8), st.integers(0, 4), st.integers(0, 3))
def test_added_photos_and_subjects_move_nothing(tmp_path_factory, seed, count, more_people, more_shots):
    path, options = tmp_path_factory.mktemp("split") / "split.csv", {"seed": seed, "keep_together": "Visit"}
    before = splits(people(range(count), 3), path, **options)
    grown = assign_split(people(range(count + more_people), 3 + more_shots), path, **options).samples
    assert_sound(grown)
    assert grown.set_index("id")["split"][before.index].equals(before)


def test_share_seed_and_repeat(tmp_path):
    dataset = people(range(10))
    first = splits(dataset, tmp_path / "a.csv", train_share=0.7)
    assert first.value_counts().to_dict() == {"train": 42, "probe": 15, "gallery": 3}
    assert first.equals(splits(dataset, tmp_path / "b.csv", train_share=0.7))
    assert not first.equals(splits(dataset, tmp_path / "c.csv", train_share=0.7, seed=1))
    written = (tmp_path / "a.csv").stat().st_ino
    assert first.equals(splits(dataset, tmp_path / "a.csv", train_share=0.7))
    assert (tmp_path / "a.csv").stat().st_ino == written


def test_subjects_that_cannot_be_tested_train(tmp_path):
    dataset = people("abcde")
    dataset = dataset.subset(
        i for i in dataset.samples["id"] if i[0] in "abc" or i in ("d/0.jpg", "e/1.jpg", "e/3.jpg")
    )
    result = splits(dataset, tmp_path / "split.csv", train_share=0)
    assert result.index[result == "train"].tolist() == ["d/0.jpg", "e/1.jpg", "e/3.jpg"]


def test_measured_angles_give_each_subject_its_most_frontal_image(tmp_path):
    dataset = people("abc", 2)
    dataset.samples["pose"] = ["1.5", "40", "-30", "-2", "0.2", "9"]
    result = splits(dataset, tmp_path / "split.csv", train_share=0)
    assert result.index[result == "gallery"].tolist() == ["a/0.jpg", "b/1.jpg", "c/0.jpg"]


def test_a_lost_gallery_image_is_replaced_and_absent_subjects_come_back(tmp_path):
    dataset, path, options = people(range(6)), tmp_path / "split.csv", {"keep_together": "visit"}
    before = splits(dataset, path, **options)
    lost, trainer = before.index[before == "gallery"][0], before.index[before == "train"][0][0]
    fewer = dataset.subset(i for i in before.index if i != lost and i[0] != trainer)
    assert_sound(assign_split(fewer, path, **options).samples)
    after = assign_split(dataset, path, **options).samples
    assert_sound(after)
    assert (after.set_index("id")["split"] == "train").equals(before == "train")


def test_names_stay_text_in_the_saved_file(tmp_path):
    dataset, path = people(["=cmd()", "-1", "007", "7", "'x", "a,b"]), tmp_path / "split.csv"
    first = splits(dataset, path)
    assert not any(cell[0] in "=-" for cell in pd.read_csv(path, dtype=str).to_numpy().flat)
    assert first.equals(splits(dataset, path))


@pytest.mark.parametrize("change", [{"seed": 1}, {"train_share": 0.25}, {"keep_together": "visit"}])
def test_other_settings_never_return_the_old_split(tmp_path, change):
    splits(people("abcd"), tmp_path / "split.csv")
    with pytest.raises(InputError, match=f"line 2: {next(iter(change))} .* asked for"):
        splits(people("abcd"), tmp_path / "split.csv", **change)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("train,0", "probe,0", 1), "both trained on and tested"),
        (lambda text: text.replace(".jpg,a,", ".jpg,z,", 1), "no longer this image's"),
        (lambda text: "path,subject,split\na/0.jpg,a,train\n", "no column 'id'"),
    ],
)
def test_an_unsound_file_is_refused_and_kept(tmp_path, edit, message):
    path = tmp_path / "split.csv"
    splits(people("abcd"), path)
    path.write_text(edited := edit(path.read_text()))
    with pytest.raises(InputError, match=message):
        splits(people("abcde"), path)
    assert path.read_text() == edited


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (people("a"), {}, "needs 2 test subjects"),
        (people("abc", 2), {"keep_together": "visit"}, "there are 0"),
        (people("abc"), {"keep_together": "burst"}, "no column 'burst'"),
        (people("abc"), {"train_share": 1}, "below 1"),
    ],
)
def test_refusals(tmp_path, dataset, options, message):
    with pytest.raises(InputError, match=message):
        assign_split(dataset, tmp_path / "split.csv", **options)
    assert not (tmp_path / "split.csv").exists()
