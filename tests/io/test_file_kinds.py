import gzip
import pickle
import zipfile

import numpy as np
import pytest
from PIL import Image


def zipped(member):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(member, bytes(range(200)))

    return write


FILES = {
    "a.npy": (lambda path: np.save(path, np.ones((3, 2))), "a NumPy .npy file"),
    "a.xlsx": (zipped("[Content_Types].xml"), "a spreadsheet"),
    "a.pt": (zipped("archive/data.pkl"), "a PyTorch file"),
    "a.pkl": (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "a Python pickle"),
    "a.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"path,subject")), "a compressed file"),
    "a.png": (lambda path: Image.new("L", (9, 9)).save(path), "an image"),
}
COMMANDS = {
    "run {} --method cosine": "the columns path, subject",
    "run list.csv --pairs {} --method cosine": "a list of pairs",
    "run list.csv --features e={} --method e": "ids=",
    "landmarks list.csv --from {} -o out.npz": "a list of landmarks",
    "import-scores {}": "a table of scores",
    "inspect {}": "an .npz file",
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", FILES)
def test_a_sound_file_of_another_kind_is_named_with_what_is_wanted(pifr, tmp_path, monkeypatch, name, command):
    monkeypatch.chdir(tmp_path)
    write, kind = FILES[name]
    write(tmp_path / name)
    rows = [f"{person}{split}.png,{person},{split}" for person in "ab" for split in ("gallery", "probe")]
    (tmp_path / "list.csv").write_text("\n".join(["path,subject,split", *rows]))
    for shade, row in enumerate(rows):
        Image.new("L", (9, 9), shade).save(row.split(",")[0])
    message = pifr(*command.format(name).split(), code=2).stderr
    assert f"{name} is {kind}" in message and COMMANDS[command] in message
