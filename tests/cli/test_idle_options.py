"""An option that would do nothing, or a test with nobody in it, gets one clear error."""

import pandas as pd
import pytest

PIXELS = "--extractor pixels --size 8x8"
CASES = {
    f"run MANIFEST {PIXELS} --method raw --detector dlib": "--detector changes nothing",
    f"run MANIFEST {PIXELS} --method raw --frame whole --landmarks POINTS": "--landmarks changes nothing",
    f"tune MANIFEST {PIXELS} --method lda --detector dlib": "--detector changes nothing",
    f"tune MANIFEST {PIXELS} --method lda --data coil20=HEADS": "does not apply to your own data",
    f"features MANIFEST {PIXELS} --detector dlib -o OUT": "--detector changes nothing",
    "export crops MANIFEST --frame whole --detector dlib -o OUT": "--detector changes nothing",
    "export crops MANIFEST --set people=3 -o OUT": "belong to a protocol",
    "export crops demo --exclude *.png -o OUT": "states its own data",
    "run MANIFEST --features e=FEATURES --method e --low-resolution 4x4": "on imported features",
    "train hog+lda FEATURES -o OUT": "other features",
    "enroll FEATURES --model hog -o OUT": "holds its features",
    "enroll FEATURES --frame box -o OUT": "holds its features",
    f"run TRAINING {PIXELS} --method raw": "no gallery images",
    f"run TRAINING {PIXELS} --method lda": "no gallery images",
}


@pytest.mark.parametrize("command", CASES)
def test_it_is_refused(pifr, heads, head_features, tmp_path, command):
    samples = pd.read_csv(heads / "manifest.csv", dtype=str)
    samples.assign(path=f"{heads}/" + samples["path"], split="train").to_csv(tmp_path / "training.csv", index=False)
    files = {
        "MANIFEST": heads / "manifest.csv",
        "POINTS": heads / "landmarks.csv",
        "FEATURES": head_features,
        "TRAINING": tmp_path / "training.csv",
        "e=FEATURES": f"e={head_features}",
        "OUT": tmp_path / "out",
        "coil20=HEADS": f"coil20={heads}",
    }
    assert CASES[command] in pifr(*(files.get(word, word) for word in command.split()), code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_protocol_with_no_gallery_can_be_shown(pifr, heads, tmp_path):
    (tmp_path / "empty.toml").write_text(
        f"data.own.source = '{heads / 'manifest.csv'}'\nfeatures.f.extractor = 'pixels'\nrows.f.features = 'f'\n"
        "[experiments.main]\ndataset = 'own'\ngallery.among.split = 'none'\nprobe.among.split = 'probe'\n"
    )
    assert "0 images of 0 subjects" in pifr("protocols", "show", tmp_path / "empty.toml").stdout
