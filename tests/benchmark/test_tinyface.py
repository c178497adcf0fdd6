import shutil

import numpy as np
import pytest

from benchmarks.peers import insightface as plain
from pifr import api


def embeddings(subjects):
    random = np.random.default_rng(0)
    owners = np.array(list(subjects.values()))
    own = random.normal(size=(owners.max() + 2, 8))[owners] * (owners > 0)[:, None]
    return own + random.normal(size=own.shape)


def values(result):
    return [cell.value for cell in result.summary.cells if cell.column == "tinyface"]


@pytest.mark.parametrize("with_images", [True, False])
def test_ranks_count_images_and_distractors(tinyface, tmp_path, with_images):
    folder, subjects = tinyface
    features, owners = embeddings(subjects), np.array(list(subjects.values()))
    if not with_images:
        folder = shutil.copytree(folder, tmp_path / "tinyface", ignore=shutil.ignore_patterns("*.jpg"))
    result = api.benchmark(folder, (list(subjects), features), metrics=["rank-1", "rank-5", "rank-20", "map"])
    ranks, precision = plain.image_search(features[:40], owners[:40], features[40:], owners[40:], (1, 5, 20))
    assert values(result) == pytest.approx([*ranks, precision])
    assert 0 < ranks[0] < ranks[1] < ranks[2] < 100


def test_a_network_sees_the_images_scaled(tinyface, network):
    assert values(api.benchmark(tinyface[0], network))[0] > 10


def test_a_constant_model_is_no_better_than_chance(tinyface):
    result = api.benchmark(tinyface[0], (list(tinyface[1]), np.full((185, 37), 0.3)), metrics=["rank-1", "map"])
    assert max(values(result)) < 100 * 3 / 145


def test_a_blank_probe_earns_nothing_at_any_rank(tinyface):
    features = embeddings(tinyface[1])
    features[:4] = 0
    cell = api.benchmark(tinyface[0], (list(tinyface[1]), features), metrics=["rank-1000"]).summary.cells[0]
    assert (cell.value, cell.missed) == (90, 4)


def test_a_copy_without_distractors_is_refused(tinyface, tmp_path, network):
    shutil.copytree(tinyface[0], tmp_path / "tinyface", ignore=shutil.ignore_patterns("Gallery_Distractor"))
    with pytest.raises(api.InputError, match="without its distractors"):
        api.benchmark(tmp_path / "tinyface", network)
