from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pifr.errors import InputError
from pifr.features.embeddings import import_features

IDS = np.array([f"={number}.png" for number in range(5)])
VALUES = np.arange(30.0).reshape(5, 2, 3)


@pytest.mark.parametrize("text_type", [str, bytes])
def test_rows_join_by_id_without_images(dataset, tmp_path, text_type):
    order = [3, 0, 4, 1, 2]
    np.savez(tmp_path / "e.npz", ids=IDS[order].astype(text_type), features=VALUES[order])
    absent = replace(dataset.subset(IDS[1:]), root=tmp_path / "nowhere")
    found = import_features(absent, tmp_path / "e.npz", tmp_path / "f.npz")
    np.testing.assert_array_equal(found.features, VALUES[1:].reshape(4, 6))
    assert found.block_shape == (2, 3) and set(found.digests) == {""}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": IDS[1:], "features": VALUES[1:]}, "no row for =0"),
        ({"ids": IDS[[0, 1, 2, 3, 4, 2]], "features": np.ones((6, 2))}, "names =2.png twice"),
        ({"ids": IDS, "features": np.where(VALUES == 20, np.nan, VALUES)}, "=3.png hold NaN"),
        ({"ids": IDS, "features": VALUES * 1e300}, "too large"),
        ({"ids": IDS, "features": np.ones((3, 5))}, "5 rows"),
        ({"ids": np.ones(5), "features": VALUES}, "list of text"),
        ({"ids": IDS, "features": VALUES * 0}, "only zeros or NaN"),
        ({"ids": [f"{copy}/{name}" for copy in "ab" for name in IDS], "features": np.ones((10, 2))}, "twice"),
        ({"names": IDS, "features": VALUES}, "needs the arrays"),
    ],
)
def test_faults_are_named_and_nothing_is_written(dataset, tmp_path, arrays, message):
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(InputError, match=message):
        import_features(dataset, tmp_path / "e.npz", tmp_path / "f.npz")
    assert not (tmp_path / "f.npz").exists()


FLAT = VALUES.reshape(5, 6) / 4 + 0.125
TABLE = pd.DataFrame(FLAT, IDS)
LABELLED = TABLE.add_prefix("emb_").assign(subject=[1, 1, 2, 2, 3], note="x").rename_axis("filename")


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(),
        TABLE.to_csv(header=False),
        TABLE.to_csv(header=False, sep=" "),
        "5 6\n" + TABLE.to_csv(header=False, sep="\t"),
        LABELLED.to_csv(),
        LABELLED.iloc[::-1, ::-1].reset_index().to_csv(sep=";", decimal=","),
    ],
)
def test_tables_give_their_numbered_columns_and_no_labels(dataset, tmp_path, text):
    (tmp_path / "e.csv").write_text(text)
    np.testing.assert_array_equal(import_features(dataset, tmp_path / "e.csv", tmp_path / "f.npz").features, FLAT)


def test_a_label_is_not_taken_for_a_feature_where_no_header_tells(dataset, tmp_path):
    LABELLED.drop(columns="note").to_csv(tmp_path / "e.csv", header=False)
    with pytest.raises(InputError, match=r"column 8 .* only whole numbers"):
        import_features(dataset, tmp_path / "e.csv", tmp_path / "f.npz")


def test_longer_paths_join_and_another_copy_fills_no_gap(dataset, tmp_path):
    own, other = ([f"D:\\work\\{folder}\\{name}" for name in IDS] for folder in (dataset.root.name, "other"))
    found = import_features(dataset, (other + own, np.vstack([-FLAT, FLAT])), tmp_path / "f.npz")
    np.testing.assert_array_equal(found.features, FLAT)
    with pytest.raises(InputError, match="no row for =0"):
        import_features(dataset, (other + own[1:], np.vstack([-FLAT, FLAT[1:]])), tmp_path / "g.npz")


def test_an_array_is_identified_by_its_content(dataset, tmp_path):
    arrays = [FLAT, np.asfortranarray(FLAT), FLAT + 1]
    hashes = [import_features(dataset, (IDS, values), tmp_path / "f.npz").content_hash for values in arrays]
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize("form", ["npz", "csv"])
@pytest.mark.parametrize("fill", [0, np.nan])
def test_rows_of_zeros_or_nan_are_counted_misses(cells, tmp_path, form, fill):
    ids = [f"{person}/{shot}.png" for person in range(8) for shot in range(3)]
    values = np.eye(8).repeat(3, axis=0) + 0.25
    values[[1, 4, 7, 10]] = fill
    samples = {"path": ids, "subject": [name[0] for name in ids], "split": ["gallery", "probe", "probe"] * 8}
    pd.DataFrame(samples).to_csv(tmp_path / "list.csv")
    np.savez(tmp_path / "e.npz", ids=ids, features=values)
    pd.DataFrame(values, ids).to_csv(tmp_path / "e.csv", index_label="id")
    command = ["run", tmp_path / "list.csv", "--features", f"e={tmp_path}/e.{form}", "--method", "e"]
    assert cells(*command, "--metric", "fta")["e", "average"]["value"] == 25
    assert cells(*command)["e", "average"]["value_misses_wrong"] == 75
