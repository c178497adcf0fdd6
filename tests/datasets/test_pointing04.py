from pifr.datasets.registry import open_dataset


def test_pose_is_minus_the_pan(tree):
    names = ["Person01/person01143+0-45", "Personne02/personne02220-30+0", "Front/personne02220-30+0"]
    dataset = open_dataset(
        "pointing04", tree(*(f"{name}.jpg" for name in names), {f"{names[0]}.txt": "x.jpg\n\nFace\n100\n80\n40\n60\n"})
    )
    assert dataset.samples.drop(columns="id").to_dict("list") == {
        "subject": ["01", "02"],
        "pose": ["45", "0"],
        "series": ["1", "2"],
        "tilt": ["0", "-30"],
    }
    assert dataset.annotation(f"{names[0]}.jpg").box.tolist() == [80, 50, 120, 110]
    assert dataset.annotation(f"{names[1]}.jpg") is None


def test_real_counts(real_data):
    dataset = open_dataset("pointing04", real_data("pointing04"))
    level = dataset.samples[dataset.samples["tilt"] == "0"]
    assert level.groupby("pose").size().tolist() == [30] * 13
    assert all(dataset.annotation(sample_id) for sample_id in level["id"])
