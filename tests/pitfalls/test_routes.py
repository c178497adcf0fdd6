"""What the samples say must reach the table by every route, whatever their columns are called or lack."""

import numpy as np
import pandas as pd
import pytest

from pifr import api
from pifr.io import artifacts
from tests.people import People


def values(result):
    return result.cells.set_index(["column", "metric"])["value"].to_dict()


@pytest.mark.parametrize("name", ["dataset", "column", "rendition", "id"])
def test_a_column_may_have_a_name_that_pifr_uses_too(name):
    made = People.make(identity=0.4)
    samples = made.samples[["path", "subject", "split", "light"]]
    expected = values(api.run(samples, ["raw"], features=made.features, view=api.View(by="light")))
    renamed = samples.rename(columns={"light": name})
    assert values(api.run(renamed, ["raw"], features=made.features, view=api.View(by=name))) == expected
    assert values(api.tabulate(api.run(renamed, ["raw"], features=made.features), api.View(by=name))) == expected


def test_a_table_made_again_forgets_its_earlier_columns():
    made = People.make()
    pooled = api.run(made.samples, ["raw"], features=made.features, view=api.View(pool_sides=True))
    assert api.tabulate(pooled, api.View(by="light")).summary.overrides == {"by": "light"}


@pytest.mark.parametrize("combine", ["max", "mean"])
def test_a_gallery_image_without_features_is_as_if_it_were_not_there(combine):
    made, blank = People.make(identity=0.6).labelled("split != 'train' and yaw == 0", split="gallery"), "who == 12"
    blank += " and yaw == 0 and light == 1"
    with_blank, without = (
        api.run(one.samples, ["raw"], features=one.features, view=api.View(combine=combine))
        for one in (made.valued(0, blank), made.without(blank))
    )
    assert with_blank.comparisons("raw").scores == pytest.approx(without.comparisons("raw").scores)


def test_run_counts_the_missed_faces_of_a_features_file(head_features, tmp_path):
    stored = artifacts.read(head_features)
    with artifacts.writing(tmp_path / "missed.npz", "features") as writer:
        writer.metadata |= stored.metadata
        for name in stored.metadata["contents"]:
            writer.add(name, np.arange(len(stored[name])) % 7 == 0 if name == "missed" else stored[name])
    view = api.View(metrics=["fta", "rank-1"])
    expected = values(api.evaluate(tmp_path / "missed.npz", view=view))
    assert expected["average", "fta"] > 0
    assert values(api.run(tmp_path / "missed.npz", ["cosine"], view=view)) == expected


def test_pairs_of_unnamed_people_are_exported_with_their_labels_and_never_enrolled(tmp_path):
    made = People.make(identity=0.4)
    paths, rows = made.samples["path"], np.arange(0, len(made.samples) - 6, 6)
    pairs = [(paths[row], paths[row + step], step < 6) for row in rows for step in (1, 2, 7)]
    pd.DataFrame(pairs, columns=["first", "second", "same"]).assign(fold=1).to_csv(tmp_path / "p.csv", index=False)
    unnamed = {"source": made.samples[["path"]], "pairs": tmp_path / "p.csv"}
    result = api.run(**unnamed, features=made.features)
    api.export_scores(result, tmp_path / "scores.csv")
    assert values(api.import_scores(tmp_path / "scores.csv")) == values(result)
    api.features(**unnamed, output=tmp_path / "features.npz", embeddings=made.features)
    with pytest.raises(api.InputError, match="does not name its subjects"):
        api.enroll(tmp_path / "features.npz")
    with pytest.raises(api.InputError, match="--split-seed does not apply"):
        api.evaluate(tmp_path / "features.npz", split_seed=3)


def test_models_that_miss_different_training_images_took_the_same_test():
    made = People.make(identity=0.4)
    features = {"whole": made.features, "missing": made.valued(0, "who == 1 and light == 0").features}
    result = api.run(made.samples, ["whole+lda", "missing+lda"], features=features)
    assert api.compare(result)[0] == ["whole+lda", "missing+lda"]


def test_the_stages_leave_out_what_their_protocol_excludes(heads, head_features, tmp_path):
    options = {"exclude": ["*_light1.png"], "recipe": {"extractor": "pixels"}, "save_protocol": tmp_path / "mine.toml"}
    whole = api.run(heads / "manifest.csv", ["cosine"], **options)
    staged = api.evaluate(head_features, protocol=tmp_path / "mine.toml")
    assert staged.cells["total"].tolist() == whole.cells["total"].tolist()


class Strict:
    def fit(self, features, unlabelled):
        assert features.any(axis=1).all() and unlabelled.any(axis=1).all()
        return self

    def transform(self, features):
        return features / np.linalg.norm(features, axis=1, keepdims=True)


@pytest.mark.parametrize("paired", [False, True])
def test_no_method_is_handed_the_zeros_of_a_miss(tmp_path, paired):
    made = People.make(identity=0.4).valued(0, "who in (1, 12) and yaw < 1 and light == 0")
    source, *flags = made.write_sources(tmp_path, paired)
    options = dict(zip(flags[::2], flags[1::2], strict=True))
    features = {"e": options["--features"].partition("=")[2]}
    result = api.run(source, [Strict, "raw"], features=features, pairs=options.get("--pairs"))
    strict, raw = result.cells.groupby("method", sort=False)["value"].agg(list)
    assert strict == pytest.approx(raw) and result.cells["missed"].any()


def test_only_estimated_angles_are_rounded(tmp_path):
    made = People.make()
    samples = made.samples.assign(pose=made.samples["yaw"] // 3)
    pairs = [(row, row + step, step < 6, step) for row in range(0, len(samples) - 12, 6) for step in (1, 2, 7)]
    table = pd.DataFrame(pairs, columns=["first", "second", "same", "age_gap"])
    table.assign(**{side: table[side].map(samples["path"]) for side in ("first", "second")}).to_csv(
        tmp_path / "pairs.csv", index=False
    )
    result = api.run(samples, ["raw"], features=made.features, pairs=tmp_path / "pairs.csv")
    for by, columns in {"age_gap": ["1", "2", "7"], "pose_gap": ["0", "10"]}.items():
        assert api.tabulate(result, api.View(by=by)).summary.columns == [*columns, "average"]
