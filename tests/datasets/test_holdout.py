from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pifr.datasets.dataset import Dataset
from pifr.datasets.own.holdout import assign_split
from pifr.datasets.own.split_files import split_path
from pifr.datasets.registry import open_source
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


def test_an_absent_gallery_image_is_replaced_until_it_returns(tmp_path):
    dataset, path, options = people(range(6)), tmp_path / "split.csv", {"keep_together": "visit"}
    before = splits(dataset, path, **options)
    lost, trainer = before.index[before == "gallery"][0], before.index[before == "train"][0][0]
    fewer = dataset.subset(i for i in before.index if i != lost and i[0] != trainer)
    assert_sound(assign_split(fewer, path, **options).samples)
    assert splits(dataset, path, **options).equals(before)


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
        (people("abc"), {"gallery": {"pitch": "0"}}, "no column 'pitch'"),
        (people("abc"), {"gallery": {"pose": "15"}}, "no image has the pose '15'.*are 0, 30"),
        (people("abc"), {"gallery": {"pose": ["0", "30"]}}, "there are 0"),
        (people("abc"), {"train_share": 1}, "below 1"),
    ],
)
def test_refusals(tmp_path, dataset, options, message):
    with pytest.raises(InputError, match=message):
        assign_split(dataset, tmp_path / "split.csv", **options)
    assert not (tmp_path / "split.csv").exists()


def nodding(subjects, yaws=("0", "30"), column="pitch"):
    rows = [
        (f"{subject}/{yaw}_{pitch}_{series}.jpg", str(subject), yaw, pitch, series)
        for subject in subjects
        for yaw in yaws
        for pitch in ("+90", "+0", "-15")
        for series in "12"
    ]
    return Dataset("folder", Path(), pd.DataFrame(sorted(rows), columns=["id", "subject", "pose", column, "series"]))


@pytest.mark.parametrize("column", ["pitch", "tilt"])
def test_the_automatic_gallery_is_level(tmp_path, column):
    samples = assign_split(nodding(range(12), column=column), tmp_path / "split.csv", train_share=0).samples
    assert samples[samples["split"] == "gallery"][["pose", column]].to_numpy().tolist() == [["0", "+0"]] * 12


def test_measured_angles_count_yaw_and_pitch_together(tmp_path):
    dataset = people("abc", 2)
    dataset.samples["pose"] = ["1", "8", "-30", "-2", "3", "9"]
    dataset.samples["pitch"] = ["60", "2", "0", "-5", "", "4"]
    result = splits(dataset, tmp_path / "split.csv", train_share=0)
    assert result.index[result == "gallery"].tolist() == ["a/1.jpg", "b/1.jpg", "c/1.jpg"]


@pytest.mark.parametrize("chosen_first", [False, True])
def test_a_chosen_gallery_leaves_the_rest_as_probes_and_the_saved_split_alone(tmp_path, chosen_first):
    dataset, path = nodding(range(6)), tmp_path / "split.csv"
    galleries = [{"Pitch": "0", "pose": ["30.0"]}, None][:: 1 if chosen_first else -1]
    first, second, again = (splits(dataset, path, gallery=gallery) for gallery in [*galleries, galleries[0]])
    assert again.equals(first) and pd.read_csv(path, index_col="id")["split"].tolist() == first.tolist()
    assert (first == "train").equals(second == "train")
    chosen, automatic = (first, second) if chosen_first else (second, first)
    tested = chosen[chosen != "train"]
    assert tested.tolist() == ["gallery" if "/30_+0_" in name else "probe" for name in tested.index]
    assert (len(tested), (automatic == "gallery").sum()) == (36, 3)


def test_subjects_added_under_another_gallery_get_the_saved_one_later(tmp_path):
    path = tmp_path / "split.csv"
    splits(people(range(4)), path)
    other = splits(people(range(12)), path, gallery={"pose": "30"})
    later = assign_split(people(range(12)), path).samples
    assert later["pose"][later["split"] == "gallery"].tolist() == ["0"] * 6
    assert later["split"].tolist().count("probe") == 30
    assert (later["split"] == "train").tolist() == (other == "train").tolist()


def test_a_test_subject_without_the_chosen_gallery_image_is_named(tmp_path, caplog):
    dataset, path = people("abc"), tmp_path / "split.csv"
    before = splits(dataset, path, train_share=0)
    dataset.samples.loc[dataset.samples["subject"] == "c", "visit"] = "9"
    result = splits(dataset, path, train_share=0, gallery={"visit": "1"})
    assert set(result["c/0.jpg":]) == {"unused"} and "gallery image: c" in caplog.text
    assert splits(dataset, path, train_share=0).equals(before)


def test_further_repeats_follow_from_the_seed_and_are_not_saved(tmp_path):
    dataset, path = people(range(10)), tmp_path / "split.csv"
    second = splits(dataset, path, repeat=2)
    assert not path.exists()
    drawn = [splits(dataset, path, repeat=repeat) for repeat in (1, 2, 3)]
    assert drawn[1].equals(second) and drawn[0].equals(splits(dataset, None))
    drawn.append(splits(dataset, path, repeat=2, seed=1))
    assert len({tuple(one == "train") for one in drawn}) == 4


def photograph(root, subject, shot, copy_of=None):
    """Each is its own pattern. A copy is smaller, and a JPEG."""
    pattern = np.random.default_rng(copy_of or (subject, shot)).integers(0, 256, (12, 12), np.uint8)
    image = Image.fromarray(pattern).resize((120, 120), Image.Resampling.BICUBIC)
    (root / str(subject)).mkdir(exist_ok=True, parents=True)
    name = f"{subject}/{shot}.{'jpg' if copy_of else 'png'}"
    (image.resize((75, 75)) if copy_of else image).save(root / name)
    return name


@settings(max_examples=10)
@given(
    st.integers(0, 99),
    st.lists(st.tuples(st.integers(0, 7), st.integers(0, 5), st.integers(0, 2)), min_size=6, max_size=14),
    st.sampled_from(["at once", "later", "repeat"]),
)
def test_copies_never_have_two_roles(tmp_path_factory, seed, copies, when):
    root = tmp_path_factory.mktemp("copies") / "photos"
    path = root.with_suffix(".csv")
    origins = {photograph(root, subject, shot): (subject, shot) for subject in range(6) for shot in range(3)}
    before = splits(open_source(root), path, seed=seed) if when == "later" else None
    for number, (holder, subject, shot) in enumerate(copies):
        for owner in (holder, subject):
            origins[photograph(root, owner, 10 + number, (subject, shot))] = (subject, shot)
    result = splits(open_source(root), path, seed=seed, repeat=2 if when == "repeat" else 1)
    used = result[result != "unused"]
    assert used.groupby(used.index.map(lambda name: str(origins[name]))).nunique().max() == 1
    assert set(used) == {"train", "gallery", "probe"}
    assert result.equals(splits(open_source(root), path, seed=seed, repeat=2 if when == "repeat" else 1))
    if before is not None:
        assert (result[before.index] == "gallery").equals(before == "gallery")


def test_a_subject_with_only_copies_trains_unless_all_are_so(tmp_path, caplog):
    for subject in range(4):
        photograph(tmp_path / "photos", subject, 0)
        photograph(tmp_path / "photos", subject, 1, (subject, 0))
    assert set(splits(open_source(tmp_path / "photos"), tmp_path / "a.csv", train_share=0)) == {"gallery", "probe"}
    assert "cannot keep copies apart" in caplog.text
    for subject in range(2):
        photograph(tmp_path / "photos", subject, 2)
    result = splits(open_source(tmp_path / "photos"), tmp_path / "b.csv", train_share=0)
    assert result.index[result == "train"].tolist() == ["2/0.png", "2/1.jpg", "3/0.png", "3/1.jpg"]


def test_a_dotted_folder_has_its_own_file_and_takes_over_its_earlier_split(tmp_path):
    old, new = people("abcd"), people("wxyz")
    for year in ("2024", "2025"):
        (tmp_path / f"faces.{year}").mkdir()
    drawn = splits(old, shared := tmp_path / "faces.split.csv", seed=5)
    assert not split_path(tmp_path / "faces.2024", old).exists()  # that file is the one of a folder `faces`
    pd.read_csv(shared).drop(columns="gallery_choice").assign(seed=0).to_csv(shared, index=False)
    assert split_path(tmp_path / "faces.2024", old).name == "faces.2024.split.csv"
    assert splits(old, tmp_path / "faces.2024.split.csv").equals(drawn)
    assert not split_path(tmp_path / "faces.2025", new).exists()
    assert split_path(tmp_path / "faces.csv", old) == shared
