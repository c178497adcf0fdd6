"""The papers' figures, on few heads."""

import numpy as np
import pytest
from PIL import Image

from pifr.cli.figures import FIGURES
from pifr.datasets.registry import open_dataset
from pifr.datasets.synthetic.trees import write_tree
from pifr.errors import InputError
from pifr.figures import dpfd, lfw_roc, rfsme
from pifr.figures.study import Study, figure_protocol
from pifr.numerics.grassmann import along_path
from pifr.protocol.loading import load_protocol


@pytest.fixture(scope="module")
def study(heads):
    return Study({"heads": heads}, {"train_subjects": 12})


@pytest.fixture(scope="module", autouse=True)
def less_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rfsme, "LAMBDAS", (0.0, 1.0))
        patch.setattr(rfsme, "CODE_SIZES", (5,))
        patch.setattr(rfsme, "ITERATIONS", (1, 3))
        patch.setattr(lfw_roc, "_MATCHES_PER_FOLD", 30)
        yield


def test_every_figure_is_drawn_and_says_that_it_is_synthetic(pifr, heads, tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    headings, suptitle = [], Figure.suptitle
    monkeypatch.setattr(Figure, "suptitle", lambda self, text, **style: headings.append(text) or suptitle(self, text))
    monkeypatch.chdir(tmp_path)
    printed = pifr("figures", "--data", f"heads={heads}", "--set", "train_subjects=12", "-o", "figures").stdout
    assert len(headings) == len(FIGURES) and all("Synthetic heads" in heading for heading in headings)
    assert len(printed.split()) == 2 * len(FIGURES)
    for name in FIGURES:
        stem = tmp_path / "figures" / name.replace("-", "-figure")
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert np.asarray(Image.open(stem.with_suffix(".png")).convert("L")).std() > 10


def test_multipie_is_found_and_its_stand_in_never_passes_for_it(heads, tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_DATA", str(tmp_path))
    write_tree("multipie", tmp_path / "multipie", subjects=4, size=(32, 24))
    study = Study({}, {"train_subjects": 2, "aligned_train_subjects": 2})
    assert "not Multi-PIE" in study.data and "train_subjects=2" in study.data
    assert Study({"heads": heads}).protocol.datasets == ["heads"]


def test_no_pictured_test_subject_has_trained(study):
    for row in study.protocol.rows.values():
        (split,) = study._plan.splits[row.experiments[0]]
        assert len(split.train) and not split.tested["subject"].isin(split.train["subject"]).any()


def test_the_heads_have_the_rows_of_the_lfw_table_in_disjoint_folds(heads):
    def methods(protocol):
        return {name: [step["step"] for step in row.steps] for name, row in protocol.rows.items()}

    assert methods(figure_protocol("head-pairs")) == methods(load_protocol(lfw_roc.TABLE))
    pairs = lfw_roc.drawn_pairs(open_dataset("heads", heads))
    first, second = pairs["first"].str[:3], pairs["second"].str[:3]
    assert ((first == second) == pairs["same"]).all() and pairs["same"].mean() == 0.5
    assert (
        pairs.assign(first=first, second=second)
        .melt("fold", ["first", "second"])
        .groupby("value")["fold"]
        .nunique()
        .max()
        == 1
    )


def test_only_a_whole_real_table_is_taken_up_unasked(study, tmp_path):
    result = lfw_roc._on_heads(study)
    path = tmp_path / "table.npz"
    result.save(path)
    with pytest.raises(InputError, match="not of rfsme-table4"):
        lfw_roc.saved_table(path, [])
    result.summary.protocol = lfw_roc.TABLE
    result.save(path)
    assert lfw_roc.saved_table(None, [path]) is None
    assert "Stand-in" in lfw_roc.lfw_roc(Study(lfw_result=lfw_roc.saved_table(path, []))).data
    for cell in result.summary.cells:
        cell.data = "real"
    result.save(path)
    assert lfw_roc.saved_table(None, [tmp_path / "absent.npz", path]).summary == result.summary
    result.row("plda").skipped = "it was not run"
    del result.outcomes["plda"]
    result.save(path)
    assert lfw_roc.saved_table(None, [path]) is None


@pytest.mark.parametrize(("name", "figure"), [("multipie", "dpfd-3"), ("lfw", "rfsme-7")])
def test_a_named_root_that_is_absent_is_no_reason_to_draw_heads(pifr, tmp_path, name, figure):
    arguments = ["--only", figure, "--data", f"{name}={tmp_path / 'typo'}", "-o", tmp_path / "figures"]
    assert "no folder" in pifr("figures", *arguments, code=2).stderr
    assert not (tmp_path / "figures").exists()


def test_a_sweep_puts_each_fit_in_its_own_cell(study):
    setup = study.setup("swept")
    rates = rfsme.sweep(setup, {"rfsme.lambda2": (1e-4, 10.0), "rfsme.hidden": (2, 9, 50)}, {})
    assert rates.shape == (2, 3) and np.isnan(rates[1]).all()
    assert rates[0, 2] == pytest.approx(100 * setup.trainer.figures(setup.row)[0])


def test_carried_bases_span_the_same_subspaces_and_only_turn_out_of_them():
    stops = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 12, 3))).Q
    bases = along_path(stops, np.linspace(0, 2, 9))
    carried = dpfd.carried_from(4, bases)
    np.testing.assert_array_equal(carried[4], bases[4])
    np.testing.assert_allclose(carried @ carried.mT, bases @ bases.mT, atol=1e-9)
    overlaps = carried[:-1].mT @ carried[1:]
    np.testing.assert_allclose(overlaps, overlaps.mT, atol=1e-9)
    assert (np.linalg.eigvalsh(overlaps) > 0).all()


def test_the_distance_of_feature_sets_is_that_of_their_nearest_vectors():
    first, second = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    plain = [min(np.linalg.norm(a - b) for a in one for b in other) for one, other in zip(first, second, strict=True)]
    np.testing.assert_allclose(dpfd.least_distances(first, second), plain)
