import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="package")
def inputs(pifr, tmp_path_factory):
    """Eight small heads, and a file of each kind made from them. Tests must not change the folder."""
    folder = tmp_path_factory.mktemp("inputs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for command in (
            "synthesize heads --subjects 8 --size 32x32 -o heads",
            "landmarks heads/manifest.csv --from heads/landmarks.csv -o landmarks.npz",
            "features landmarks.npz --extractor pixels --size 4x4 -o features.npz",
            "train pca+lda features.npz -o model.npz",
            "enroll features.npz --model model.npz -o gallery.npz",
            "evaluate features.npz --model model.npz -o result.npz",
            "export descriptors features.npz --model model.npz -o descriptors.npz",
            "export scores result.npz -o scores.csv",
        ):
            pifr(*command.split())
        samples = np.load("features.npz")["samples"]
        pairs = ["first,second,same,fold"]
        for fold, people in enumerate(np.unique(samples["subject"]).reshape(-1, 2)):
            one, other = (samples["id"][samples["subject"] == person] for person in people)
            pairs += [f"{one[0]},{second},{int(second in one)},{fold}" for second in (*one[1:4], *other[:3])]
        Path("pairs.csv").write_text("\n".join(pairs))
        pifr("run", "features.npz", "--pairs", "pairs.csv", "--method", "cosine", "-o", "verified.npz")
        shutil.make_archive("heads", "zip", folder, "heads")
    return folder


@pytest.fixture(scope="package")
def launch(inputs):
    """A function that runs a command in a process of its own; see launcher.py."""
    command = [sys.executable, Path(__file__).with_name("launcher.py"), inputs / "heads.zip"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:

        def run(folder, command, **request):
            request |= {"folder": str(folder), "arguments": command.format(inputs).split()}
            print(json.dumps(request), file=process.stdin, flush=True)
            return SimpleNamespace(**json.loads(process.stdout.readline()))

        yield run
