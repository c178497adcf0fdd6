import io
import lzma
import pickle
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from benchmarks.peers import insightface as plain
from pifr import api


def test_a_folder_of_packs_gives_insightfaces_figures_and_their_average(measured, val, networks, network):
    cells = measured(val, "--model", f"mine={networks}:pooled")
    expected = {name: plain.score_pack(plain.load_pack(val / f"{name}.bin"), network) for name in ("cfp_fp", "lfw")}
    assert [key[1] for key in cells] == ["cfp_fp", "lfw", "average"]
    for name, (mean, deviation) in expected.items():
        cell = cells["mine", name, "accuracy"]
        assert 55 < mean < 99
        assert (cell["value"], cell["spread"]["value"]) == pytest.approx((mean, deviation))
        assert cell["interval"][0] < mean < cell["interval"][1]
    average = cells["mine", "average", "accuracy"]
    assert average["value"] == pytest.approx(np.mean([mean for mean, _ in expected.values()]))
    assert np.ptp(average["interval"]) < np.ptp(cells["mine", "lfw", "accuracy"]["interval"])


def test_the_table_names_the_rule(pifr, val, networks):
    printed = pifr("benchmark", val, "--model", f"{networks}:pooled", "--model", f"{networks}:coarse").stdout
    assert printed.splitlines()[2].split() == ["model", "cfp_fp", "lfw", "average"]
    assert "follows insightface" in printed and "standard deviation of the folds" in printed


@pytest.mark.parametrize(("flip", "looks"), [(True, 2), (False, 1)])
def test_a_repeated_image_is_embedded_once(val, network, flip, looks):
    result = api.benchmark(val / "lfw.bin", network, flip=flip)
    assert sum(network.calls) == looks * 140
    sides, same = plain.load_pack(val / "lfw.bin")
    expected, _ = plain.score_pack((sides[:looks], same), network)
    assert result.summary.cells[0].value == pytest.approx(expected)


def test_the_compressed_form_gives_the_same_and_keeps_its_own_column(measured, val, networks, tmp_path):
    (tmp_path / "lfw.xz").write_bytes(lzma.compress((val / "lfw.bin").read_bytes(), preset=0))
    cells = measured(val / "lfw.bin", tmp_path / "lfw.xz", "--model", f"{networks}:pooled")
    assert [key[1] for key in cells] == [str(val / "lfw.bin"), str(tmp_path / "lfw.xz"), "average"]
    assert len({cell["value"] for cell in cells.values()}) == 1


def test_options_reach_the_networks_and_not_the_built_in_extractors(measured, val, networks, network):
    options = ["--scaling", "unit", "--channels", "bgr"]
    cells = measured(val / "lfw.bin", "--model", f"{networks}:coarse", "--model", "hog", *options)
    pack = plain.load_pack(val / "lfw.bin")
    expected, _ = plain.score_pack(pack, lambda batch: network(batch[:, ::-1] / 2 + 0.5)[:, :12])
    assert cells["coarse", "lfw", "accuracy"]["value"] == pytest.approx(expected)
    assert ("hog", "lfw", "accuracy") in cells


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "hog", "--scaling", "unit"], "none of the models is one"),
        (["--model", "hog", "--device", "cuda"], "CPU only"),
        (["--model", "hog", "--model", "hog"], "two models are called hog"),
        (["--model", "hog", "--metric", "rank-1"], "none of the sets gives rank-1"),
        (["--model", "hog", "--by", "race"], "no set has the column 'race'"),
        (["--model", "hog", "--bins", "0,90"], "a column to bin"),
        (["--model", "hog", "--data", "cfp=."], "--data names cfp"),
        (["--model", "hog", "absent.bin"], "absent.bin is not a file"),
    ],
)
def test_what_cannot_act_is_refused(pifr, val, arguments, cause):
    ran = pifr("benchmark", val / "lfw.bin", *arguments, code=2)
    assert cause in ran.stderr and not ran.stdout


def test_a_constant_model_scores_chance(val):
    result = api.benchmark(val / "lfw.bin", lambda batch: np.ones((len(batch), 3)))
    assert result.summary.cells[0].value == pytest.approx(50, abs=3)


def test_pifrs_own_work_is_reused_and_a_users_code_is_run_again(pifr, val, tmp_path):
    model = tmp_path / "net.py"
    model.write_text("def model(batch):\n    return batch[:, :, ::16, ::16].reshape(len(batch), -1)\n")
    runs = [pifr("benchmark", val / "cfp_fp.bin", "--model", "lbp", "--model", f"{model}:model") for _ in range(2)]
    assert [("by lbp" in ran.stderr, "by model" in ran.stderr) for ran in runs] == [(True, True), (False, True)]
    assert runs[0].stdout == runs[1].stdout


def white_pack(path):
    Image.new("RGB", (112, 112), "white").save(stream := io.BytesIO(), "PNG")
    path.write_bytes(pickle.dumps(([stream.getvalue()] * 40, [True, False] * 10)))


def truncated_pack(path):
    white_pack(path)
    path.write_bytes(path.read_bytes()[:200])


def pack_with_a_broken_image(path):
    path.write_bytes(pickle.dumps(([b"\xff\xd8 not much of a photograph"] * 40, [True, False] * 10)))


@pytest.mark.parametrize(
    ("write", "cause"),
    [(truncated_pack, "bad.bin is truncated"), (pack_with_a_broken_image, "image 0 of"), (white_pack, "gives NaN")],
)
def test_a_failure_is_one_error_and_costs_only_its_own_cells(pifr, measured, val, networks, tmp_path, write, cause):
    write(tmp_path / "bad.bin")
    shutil.copy(val / "lfw.bin", tmp_path)
    model, saved = f"{networks}:broken_on_bright", tmp_path / "result.npz"
    ran = pifr("benchmark", tmp_path, "--model", model, "-o", saved, code=2)
    assert ran.stderr.count("Error:") == ran.output.count(cause) == 1
    assert "failed" in ran.stdout
    kept = {cell.column: cell.value for cell in api.Result.load(saved).summary.cells}
    alone = measured(val / "lfw.bin", "--model", model)["broken_on_bright", "lfw", "accuracy"]
    assert kept == {"bad": None, "lfw": alone["value"], "average": None}
    pifr("report", saved, "-o", tmp_path / "page.html")


def test_a_model_that_fails_everywhere_leaves_the_other_rows(val, network):
    with pytest.raises(api.IncompleteError, match="NaN") as raised:
        api.benchmark(val, {"bad": lambda batch: batch[:, 0, 0] * np.nan, "good": network})
    cells = raised.value.result.summary.cells
    assert {(cell.method, cell.status) for cell in cells} == {("bad", "skipped"), ("good", "measured")}


def test_a_network_with_another_alignment_gets_its_own_frame(val):
    seen = []

    class Upright:
        face_frame, size = "aligned", (40, 48)

        def align(self, faces, size):
            return np.array([[[1, 0, 20 - faces.five_points[0, 2, 0]], [0, 1, 24 - faces.five_points[0, 2, 1]]]])

        def describe_all(self, frames):
            seen.extend(frames[:, 24, 20])
            return frames.mean(axis=1)

    with api.workers(1):
        api.benchmark(val / "lfw.bin", Upright, flip=False)
    nose = plain.load_pack(val / "lfw.bin")[0][0][0, :, 70:74, 54:58]
    assert (nose.min(axis=(1, 2)) <= seen[0]).all() and (seen[0] <= nose.max(axis=(1, 2))).all()


def test_a_recipes_settings_act_or_are_refused(val, network):
    results = [
        api.benchmark(val / "lfw.bin", (network,), parameters={"low_resolution": size}) for size in (None, "2x2")
    ]
    assert results[0].summary.cells[0].value > results[1].summary.cells[0].value
    with pytest.raises(api.InputError, match="takes no crop"):
        api.benchmark(val / "lfw.bin", network, parameters={"crop": "50x50"})


def test_an_onnx_checkpoint_is_cached_by_its_weights(pifr, measured, val, tmp_path):
    def save(window):
        nodes = [
            helper.make_node("AveragePool", ["image"], ["pooled"], kernel_shape=[window] * 2, strides=[window] * 2),
            helper.make_node("Flatten", ["pooled"], ["embedding"]),
        ]
        ends = (("image", ["n", 3, 112, 112]), ("embedding", ["n", 3 * (112 // window) ** 2]))
        given, made = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends)
        graph = helper.make_graph(nodes, "net", [given], [made])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        (tmp_path / "epoch=1.onnx").write_bytes(model.SerializeToString())

    pack, arguments = plain.load_pack(val / "lfw.bin"), (val / "lfw.bin", "--model", tmp_path / "epoch=1.onnx")
    for window in (16, 112):
        save(window)
        shape = -1, 3, 112 // window, window, 112 // window, window
        expected, _ = plain.score_pack(
            pack, lambda batch, shape=shape: batch.reshape(shape).mean(axis=(3, 5)).reshape(len(batch), -1)
        )
        assert measured(*arguments)["epoch=1", "lfw", "accuracy"]["value"] == pytest.approx(expected)
    assert "describing" not in pifr("benchmark", *arguments).stderr
    assert "cuda" in pifr("benchmark", *arguments, "--device", "cuda:7", code=2).stderr.lower()


def test_crops_with_no_face_have_an_unknown_gap(pifr, val, networks, tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path))
    monkeypatch.setattr("pifr.benchmark.embedding.yaw_of_crops", lambda crops, _: np.full(len(crops), np.nan))
    pifr("benchmark", val / "lfw.bin", "--model", f"{networks}:pooled", "--by", "yaw-gap", "-o", tmp_path / "r.npz")
    assert [(cell.group, cell.total) for cell in api.Result.load(tmp_path / "r.npz").summary.groups] == [
        ("unknown", 120)
    ]
    pifr("report", tmp_path / "r.npz", "--errors", "1", "-o", tmp_path / "page.html")
