"""However a user's files are saved and ordered, the commands give one result."""

import json
import random
import shutil
from unicodedata import normalize

import numpy as np
import pytest
from PIL import Image

from pifr.landmarks.store import LandmarkSet
from pifr.results.result import Result

SUBJECTS = ["007", "7", "NA", "7.0", "José", "null", "a", "b"]
POSES = {"0": ["0", "-0", "0.0"], "-30": ["-30", "-30.0", "\N{MINUS SIGN}30"], "15": ["+15", "15", "15.0"]}
POSES |= {"5": ["5", "05", "5°"], "100": ["100", "1e+02", "+100"]}
SAMPLES = [(f"Zoë/{number}/é{pose}.png", subject, pose) for number, subject in enumerate(SUBJECTS) for pose in POSES]
FIVE = np.array([(8.5, 10), (20, 10.5), (14, 16), (9, 22), (19, 22)])


def save(path, header, rows, messy):
    """A clean file, or one from a European spreadsheet on Windows, with paths from a Mac and its rows shuffled."""
    if not messy:
        path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]), "utf-8")
        return path

    def typed(cell):
        if isinstance(cell, float):
            return str(cell).replace(".", ",")
        return normalize("NFD", f".\\{cell}".replace("/", "\\") if "/" in str(cell) else f" {cell} ")

    lines = [";".join(map(typed, row)) + ";" for row in rows] + ["", ";;"]
    random.Random(0).shuffle(lines)
    path.write_text("\n".join(["Spring, all", ";".join(header).upper(), *lines]), "utf-8-sig", newline="\r\n")
    return path


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """The same data twice: clean, and messy in every file."""
    random_numbers = np.random.default_rng(0)
    looks = {subject: random_numbers.normal(size=(30, 30)) for subject in SUBJECTS}
    images = [(128 + 8 * looks[subject] + 30 * random_numbers.normal(size=(30, 30))) for _, subject, _ in SAMPLES]
    folders = [tmp_path_factory.mktemp(name) for name in ("clean", "messy")]
    for messy, folder in enumerate(folders):
        for (name, _, _), image in zip(SAMPLES, images, strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(folder / name)
        rows = [(name, who, POSES[pose][messy * at % 3]) for at, (name, who, pose) in enumerate(SAMPLES)]
        save(folder / "all.csv", ["path", "subject", "pose"], rows, messy)
        roles = ["train" if who in "ab" else "gallery" if pose == "0" else "probe" for _, who, pose in SAMPLES]
        roles = [(*row, role.title() if messy else role) for row, role in zip(rows, roles, strict=True)]
        save(folder / "roles.csv", ["path", "subject", "pose", "split"], roles, messy)
        marks = [(name, *(FIVE + at % 3).ravel().tolist()) for at, (name, _, _) in enumerate(SAMPLES)]
        save(folder / "marks.csv", ["path", *(f"{axis}{n}" for n in range(5) for axis in "xy")], marks, messy)
        pairs = [
            (f"Zoë/{one}/é0.png", f"Zoë/{other}/é{pose}.png", int(one == other))
            for one in range(8)
            for other in (one, one ^ 1)
            for pose in ("15", "-30")
        ]
        save(folder / "pairs.csv", ["first", "second", "same"], pairs, messy)
        order = random_numbers.permutation(len(SAMPLES)) if messy else np.arange(len(SAMPLES))
        ids = np.array([normalize("NFD", f"./{name}").replace("/", "\\") if messy else name for name, _, _ in SAMPLES])
        np.savez(folder / "own.npz", ids=ids[order], features=np.reshape(images, (len(ids), -1))[order, :200] - 128)
    return folders


def every_score(path):
    result = Result.load(path)
    figures = [(cell.method, cell.column, cell.value, cell.interval) for cell in result.summary.cells]
    return figures, [
        (result.attempts(row).to_csv(), result.comparisons(row).scores.tolist()) for row in result.outcomes
    ]


PIXELS = ["--extractor", "pixels", "--size", "12x12", "--method", "cosine", "--method", "lda"]


@pytest.mark.parametrize(
    "command",
    [
        ["roles.csv", *PIXELS],
        ["all.csv", *PIXELS],
        ["all.csv", "--pairs", "pairs.csv", *PIXELS],
        ["roles.csv", "--landmarks", "marks.csv", "--frame", "aligned", *PIXELS],
        ["all.csv", "--features", "own=own.npz", "--method", "own+lda"],
    ],
    ids=["given split", "drawn split", "pairs", "landmarks", "embeddings"],
)
def test_messy_files_give_the_clean_ones_scores(pifr, copies, tmp_path, monkeypatch, command):
    outcomes = []
    for folder in copies:
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PIFR_CACHE", str(tmp_path / folder.name))
        pifr("run", *command, "-o", tmp_path / "result.npz")
        outcomes.append(every_score(tmp_path / "result.npz"))
    assert outcomes[0] == outcomes[1]
    assert len({value for _, _, value, _ in outcomes[0][0]}) > 1


def test_each_image_gets_its_own_landmarks(pifr, copies, tmp_path):
    pifr("landmarks", copies[1] / "all.csv", "--from", copies[1] / "marks.csv", "-o", tmp_path / "marks.npz")
    found = LandmarkSet.load(tmp_path / "marks.npz")
    shifts = {name: at % 3 for at, (name, _, _) in enumerate(SAMPLES)}
    noses = [FIVE[2] + shifts[name] for name in found.dataset.samples["id"]]
    np.testing.assert_allclose(np.load(tmp_path / "marks.npz")["points"][:, 30], noses, atol=0.2)


def test_subjects_stay_text_and_poses_numbers_through_every_command(pifr, cells, copies, tmp_path):
    manifest, tested = copies[1] / "roles.csv", sorted(SUBJECTS[:6])
    features, model, result, scores, gallery = (
        tmp_path / name for name in ("f.npz", "m.npz", "r.npz", "s.csv", "g.npz")
    )
    pifr("features", manifest, "--extractor", "pixels", "--size", "30x30", "-o", features)
    by_pose = cells("evaluate", features)
    assert [(column, cell["total"]) for (_, column), cell in by_pose.items()] == [
        *((pose, 6) for pose in ("-30", "5", "15", "100")),
        ("average", 24),
    ]
    by_subject = cells("evaluate", features, "--by", "Subject", "-o", result)
    assert sorted(column for _, column in by_subject) == sorted([*tested, "average"])
    assert [trial.subjects.tolist() for trial in Result.load(result).trials.values()] == [tested]
    pifr("export", "scores", result, "-o", scores)
    assert cells("import-scores", scores, "--name", "cosine") == by_subject

    pifr("train", "pca", features, "-o", model)
    pifr("enroll", manifest, "--model", model, "-o", gallery)
    enrolled = [copies[1] / name for name, _, pose in SAMPLES[:30] if pose == "0"]
    printed = pifr("match", *enrolled, "--gallery", gallery, "--format", "json").stdout
    assert [match["subject"] for match in json.loads(printed)["matches"]] == SUBJECTS[:6]


def test_a_kept_split_outlives_a_spreadsheet_and_a_move_to_a_mac(pifr, copies, tmp_path):
    folder = shutil.copytree(copies[0], tmp_path / "moved")
    command = ["run", folder / "all.csv", "--split-file", folder / "kept.csv", *PIXELS[:6], "--format", "csv"]
    before = pifr(*command).stdout
    header, *rows = (line.split(",") for line in (folder / "kept.csv").read_text("utf-8").splitlines())
    assert {row[1] for row in rows} == set(SUBJECTS)
    saved = save(folder / "kept.csv", header, rows, messy=True).read_bytes()
    assert pifr(*command).stdout == before
    for path in sorted(folder.rglob("*"), reverse=True):
        path.rename(path.with_name(normalize("NFD", path.name)))
    assert pifr(*command).stdout == before
    assert (folder / "kept.csv").read_bytes() == saved


def test_a_visit_is_kept_together_however_it_is_typed(pifr, copies, tmp_path):
    visits = {"0": "Día 1", "5": normalize("NFD", "DÍA  1")}
    rows = [(copies[0] / name, who, pose, visits.get(pose, "later")) for name, who, pose in SAMPLES]
    save(tmp_path / "all.csv", ["path", "subject", "pose", "Visit"], rows, messy=False)
    printed = pifr("run", tmp_path / "all.csv", "--keep-together", "Visit", *PIXELS[:6], "--format", "json").stdout
    assert [cell["column"] for cell in json.loads(printed)["cells"]] == ["-30", "15", "100", "average"]
