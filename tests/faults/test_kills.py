"""Every command that writes, killed part-way or short of disk."""

import os
import random
import shutil
import signal

import pytest

from pifr.io import artifacts
from pifr.io.files import is_partial

pytestmark = pytest.mark.slow

KILLS = 5  # of each of the 24 commands
RUN = "run {0}/heads/manifest.csv --extractor pixels --size 4x4 --method cosine --method lda"
# Each command, and the files that are there before it: a copy of one of the inputs, which it then replaces.
COMMANDS = {
    "landmarks {0}/heads/manifest.csv --from {0}/heads/landmarks.csv -o out.npz --sheets sheets": "landmarks.npz",
    "features {0}/landmarks.npz --extractor pixels --size 9x9 -o out.npz": "features.npz",
    "features {0}/heads/manifest.csv --from {0}/descriptors.npz -o out.npz": "features.npz",
    "train lda {0}/features.npz -o out.npz": "model.npz",
    "train-dpfd {0}/features.npz -o out.npz": "model.npz",
    "train-rfsme {0}/features.npz --encoders 2 --outputs 20 -o out.npz": "model.npz",
    "evaluate {0}/features.npz -o out.npz": "result.npz",
    RUN + " --frame aligned --landmarks {0}/heads/landmarks.csv -o out.npz --save-protocol out.toml": "result.npz",
    "run unsplit.csv --extractor pixels --size 4x4 --method lda -o out.npz": "result.npz",
    "reproduce table.toml -o out.npz": "result.npz",
    "tables -o tables": None,
    "tune {0}/features.npz --method pca --grid components=2,3": None,
    "enroll {0}/heads/manifest.csv --landmarks {0}/heads/landmarks.csv -o out.npz": "gallery.npz",
    "match {0}/landmarks.npz --gallery {0}/gallery.npz": None,
    "check {0}/result.npz --against {0}/result.npz --junit out.txt --markdown out.md": None,
    "report {0}/verified.npz -o out.html --plots plots": None,
    "figures --only dpfd-3 --data heads={0}/heads --set train_subjects=6 -o figures": None,
    "export crops {0}/heads/manifest.csv --size 8x8 -o crops": None,
    "export descriptors {0}/features.npz --model {0}/model.npz --role gallery -o out.npz": "descriptors.npz",
    "export scores {0}/result.npz -o out.txt": None,
    "export baseline {0}/result.npz -o out.txt": None,
    "import-scores {0}/scores.csv -o out.npz": "result.npz",
    "synthesize heads --subjects 2 --size 32x32 -o heads": None,
    "fetch coil20 --from {0}/heads.zip --to fetched": None,
}


def outputs(folder):
    """The content of each finished file outside the cache."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path: (folder / path).read_bytes()
        for path in files
        if path.parts[0] != "cache" and not any(map(is_partial, (path, *path.parents)))
    }


@pytest.fixture(params=COMMANDS, ids=lambda command: " ".join(command.split()[:2]))
def trial(request, pifr, inputs, launch, tmp_path):
    """A function that runs the command with a fault, checks what is left, and checks a rerun."""
    command, start, folder = request.param, tmp_path / "start", tmp_path / "work"
    start.mkdir()
    for name in ("out.txt", "out.md", "out.html"):
        (start / name).write_text("earlier")
    if earlier := COMMANDS[command]:
        shutil.copy(inputs / earlier, start / "out.npz")
    images = sorted((inputs / "heads").rglob("*.png"))
    (start / "unsplit.csv").write_text("\n".join(["path,subject", *(f"{path},{path.parent.name}" for path in images)]))
    if "table" in command:
        pifr(*RUN.format(inputs).split(), "--save-protocol", start / "table.toml")

    for path in start.iterdir():
        os.utime(path, (0, 0))  # which tells them from what the command writes

    def afresh(**fault):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)
        return launch(folder, command, **fault)

    before, sound = outputs(start), afresh()
    after = outputs(folder)
    assert (sound.code, sound.changes > 0) == (0, True), sound.stderr

    def run(**fault):
        ended, left = afresh(**fault), outputs(folder)
        assert left.keys() >= before.keys()
        assert [path for path, content in left.items() if content not in (before.get(path), after.get(path))] == []
        for entry in folder.glob("cache/*/[!.]*.npz"):
            list(artifacts.read(entry).arrays.values())
        unfinished = list(folder.rglob(".pifr*"))
        assert ended.code == -signal.SIGKILL or unfinished == []
        if "crops" in command and left == after:
            return ended  # it had finished, and takes no folder that is in use
        again = launch(folder, command)
        assert (again.code, again.stdout) == (0, sound.stdout), again.stderr
        assert outputs(folder) == after
        assert list(folder.rglob(".pifr*")) == []
        return ended

    run.sound, run.rng, run.folder = sound, random.Random(command), folder
    return run


def test_a_kill_loses_nothing_and_a_rerun_gives_the_same(trial):
    """Writing takes little of the time, so most kills come just before a random change to the file system."""
    seconds, kills = trial.sound.seconds, 0
    while kills < KILLS:
        if kills % 2:
            ended = trial(kill_after=seconds * trial.rng.uniform(0.05, 1))
            seconds = ended.seconds if ended.code == 0 else seconds
        else:
            ended = trial(kill_at_change=trial.rng.randrange(trial.sound.changes))
        assert ended.code in (0, -signal.SIGKILL), ended.stderr
        kills += ended.code != 0


def test_a_full_disk_is_one_error_and_loses_nothing(trial):
    written = [path.stat() for path in trial.folder.rglob("*") if path.is_file()]
    sizes = [status.st_size for status in written if status.st_mtime]  # `match` and `tune` keep no file
    for size in (0, max(sizes, default=100) - 1):
        ended = trial(limits={"RLIMIT_FSIZE": size})
        if not sizes and ended.code == 0:
            assert ended.stdout == trial.sound.stdout
            continue
        assert (ended.code, "Traceback" in ended.stderr) == (2, False), ended.stderr
        assert ended.stderr.splitlines()[-1].startswith("Error: ")
