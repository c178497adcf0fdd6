"""An output never replaces an input, however either is named."""

import shutil
from pathlib import Path

import click
import numpy as np
import pytest

from pifr import api
from pifr.cli import pifr as command_line

IMAGE = "heads/001/yaw-30_light0.png"
RUN = "run heads/manifest.csv --extractor pixels --size 4x4 --method cosine"
# Each output option, as OUT, and the files that its command reads.
CASES = {
    "landmarks heads/manifest.csv --from heads/landmarks.csv -o OUT": [
        "heads/manifest.csv",
        "heads/landmarks.csv",
        IMAGE,
    ],
    "landmarks heads/manifest.csv --from landmarks.npz -o OUT": ["landmarks.npz"],
    "features landmarks.npz --extractor pixels -o OUT": ["landmarks.npz", IMAGE],
    "features heads/manifest.csv --from features.npz -o OUT": ["features.npz"],
    "train lda features.npz -o OUT": ["features.npz"],
    "train-dpfd features.npz -o OUT": ["features.npz"],
    "train-rfsme features.npz -o OUT": ["features.npz"],
    "evaluate features.npz --model model.npz -o OUT": ["features.npz", "model.npz"],
    "reproduce mine.toml --features own=descriptors.npz -o OUT": ["mine.toml", "descriptors.npz", "heads/manifest.csv"],
    RUN + " --pairs pairs.csv -o OUT": ["pairs.csv", IMAGE],
    RUN + " --plugin step.py --save-protocol OUT": ["heads/manifest.csv", "step.py", IMAGE],
    "run heads --extractor pixels --method cosine --split-file OUT": [IMAGE],
    "enroll features.npz --model model.npz --replace -o OUT": ["features.npz", "model.npz"],
    "check result.npz --against baseline.json --junit OUT": ["result.npz", "baseline.json"],
    "check result.npz --against baseline.json --markdown OUT": ["result.npz", "baseline.json"],
    "report result.npz --errors 200 -o OUT": ["result.npz", IMAGE],
    "export descriptors features.npz --model model.npz -o OUT": ["features.npz", "model.npz"],
    "export scores result.npz -o OUT": ["result.npz"],
    "export baseline result.npz -o OUT": ["result.npz"],
    "inspect result.npz -o OUT": ["result.npz"],
    "benchmark pairs.csv --model descriptors.npz -o OUT": ["pairs.csv", "descriptors.npz", IMAGE],
    "export pack heads --pairs pairs.csv -o OUT": ["pairs.csv"],
    "import-scores scores.csv -o OUT": ["scores.csv"],
}


@pytest.fixture(scope="module")
def copies(pifr, inputs, tmp_path_factory):
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("overwrites") / "inputs")
    (folder / "step.py").write_text("class Step:\n    def transform(self, features):\n        return features\n")
    pifr("export", "baseline", folder / "result.npz", "-o", folder / "baseline.json")
    pifr("run", folder / "heads/manifest.csv", *RUN.split()[2:], "--save-protocol", folder / "mine.toml")
    return folder


@pytest.fixture(autouse=True)
def inside(copies, monkeypatch):
    monkeypatch.chdir(copies)


def test_every_output_option_has_a_case():
    context = click.Context(command_line)
    commands = {name: command_line.get_command(context, name) for name in command_line.list_commands(context)}
    commands |= {f"export {name}": command for name, command in commands["export"].commands.items()}
    new_files = {
        (name, option.opts[0])
        for name, command in commands.items()
        for option in command.params
        if isinstance(option.type, click.Path) and option.type.file_okay and not option.type.exists
    }
    untested = {
        (name, flag)
        for name, flag in new_files
        if not any(case.startswith(f"{name} ") and f"{flag} OUT" in case for case in CASES)
    }
    assert {flag for _, flag in untested} == {"--split-file"}  # all commands share its one reader


@pytest.mark.parametrize("command", CASES)
def test_an_input_is_not_replaced_under_any_name(pifr, tmp_path, command):
    for number, path in enumerate(map(Path, CASES[command])):
        suffix = ".html" if command.startswith("report") else path.suffix
        soft, hard = (tmp_path / f"{name}{number}{suffix}" for name in ("soft", "hard"))
        soft.symlink_to(path.absolute())
        hard.hardlink_to(path)
        content = path.read_bytes()
        for name in (path, Path("heads/..", path), Path("absent/..", path), soft, hard):
            pifr(*command.replace("OUT", str(name)).split(), code=2)
            assert path.read_bytes() == content


@pytest.mark.parametrize(
    "command",
    [
        "check result.npz --against baseline.json --junit new --markdown heads/../new",
        RUN + " -o new --save-protocol ./new",
        "train lda features.npz --split-file new -o new",
        "landmarks heads/manifest.csv --from heads/landmarks.csv -o new --sheets new",
    ],
)
def test_two_outputs_are_never_one_file(pifr, command):
    assert "another output" in pifr(*command.split(), code=2).stderr
    assert not Path("new").exists()


def test_a_plot_does_not_replace_an_image_that_the_result_names(pifr, tmp_path):
    plot = tmp_path / "heads/result-cmc.png"
    shutil.copytree("heads", tmp_path / "heads")
    for image in plot.parent.glob("*/*.png"):
        image.unlink()
        image.symlink_to(plot)
    shutil.copy(IMAGE, plot)
    options = ["--errors", 1, "--data", f"manifest={plot.parent}", "--plots", plot.parent]
    assert "also an input" in pifr("report", "result.npz", *options, "-o", tmp_path / "page.html", code=2).stderr
    assert plot.read_bytes() == Path(IMAGE).read_bytes()


def test_only_pifrs_own_damaged_files_are_replaced(pifr, tmp_path):
    np.savez(tmp_path / "users.npz", ids=np.array(["a", None]))
    (tmp_path / "damaged.npz").write_bytes(Path("result.npz").read_bytes()[:500])
    pifr("evaluate", "features.npz", "-o", tmp_path / "users.npz", code=2)
    pifr("export", "scores", "result.npz", "-o", "model.npz", code=2)
    pifr("evaluate", "features.npz", "-o", tmp_path / "damaged.npz")


def test_every_command_replaces_its_own_earlier_output(pifr, tmp_path):
    for number, command in enumerate(CASES):
        # These are slow, or refused: a pack may be someone's only copy of a real one.
        if not command.startswith(("train-", "report", "export pack")) and "--from landmarks.npz" not in command:
            for _ in range(2):
                pifr(*command.replace("OUT", str(tmp_path / f"{number}.out")).split())


def test_the_api_keeps_its_inputs_too():
    for call in (
        lambda: api.features("heads/manifest.csv", "descriptors.npz", embeddings="descriptors.npz"),
        lambda: api.features("heads/manifest.csv", "heads/manifest.csv", extractor="pixels"),
        lambda: api.landmarks("heads/manifest.csv", "heads/landmarks.csv", annotations="heads/landmarks.csv"),
        lambda: api.run("heads/manifest.csv", ["cosine"], save_protocol="heads/manifest.csv"),
        lambda: api.check("result.npz", "baseline.json", markdown="baseline.json"),
        lambda: api.export_baseline("result.npz", "result.npz"),
        lambda: api.export_descriptors("features.npz", "model.npz", "model.npz"),
        lambda: api.report(["result.npz"], "result.npz"),
    ):
        with pytest.raises(api.InputError, match="also an input"):
            call()


@pytest.mark.parametrize("victim", ["heads/manifest.csv", IMAGE, "landmarks.npz"])
def test_the_api_replaces_only_a_file_of_the_same_kind(victim):
    content = Path(victim).read_bytes()
    writers = [
        api.Result.load("result.npz").save,
        api.Model.load("model.npz").save,
        api.Gallery.load("gallery.npz").save,
        lambda path: api.features("heads", path, extractor="pixels"),
        lambda path: api.export_descriptors("features.npz", "model.npz", path),
    ]
    if not victim.endswith(".csv"):
        writers += [lambda path: api.report(["result.npz"], path), lambda path: api.export_scores("result.npz", path)]
    for write in writers:
        with pytest.raises(api.InputError, match="choose another output"):
            write(victim)
        assert Path(victim).read_bytes() == content


def test_enrolling_does_not_undo_another_commands_enrolment(pifr, tmp_path, monkeypatch):
    gallery, enroll = tmp_path / "gallery.npz", api.enroll

    def overtaken(**arguments):
        enroll("features.npz", "model.npz").save(gallery)
        return enroll(**arguments)

    monkeypatch.setattr(api, "enroll", overtaken)
    assert "meanwhile" in pifr("enroll", "features.npz", "--model", "model.npz", "-o", gallery, code=2).stderr
