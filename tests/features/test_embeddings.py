from dataclasses import replace

import numpy as np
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
        ({"ids": IDS[[0, 1, 2, 3, 4, 2]], "features": np.ones((6, 2))}, "more than one row for =2"),
        ({"ids": IDS, "features": np.where(VALUES == 20, np.nan, VALUES)}, "=3.png hold NaN"),
        ({"ids": IDS, "features": VALUES * 1e300}, "too large"),
        ({"ids": IDS, "features": np.ones((3, 5))}, "5 rows"),
        ({"ids": np.arange(5), "features": VALUES}, "list of text"),
        ({"names": IDS, "features": VALUES}, "needs the arrays"),
    ],
)
def test_faults_are_named_and_nothing_is_written(dataset, tmp_path, arrays, message):
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(InputError, match=message):
        import_features(dataset, tmp_path / "e.npz", tmp_path / "f.npz")
    assert not (tmp_path / "f.npz").exists()
