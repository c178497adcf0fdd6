"""Any face model in ONNX form that takes one image and gives one vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError, UnavailableError
from pifr.features.extractor import Extractor
from pifr.landmarks.models import model_folders, weights_hash


@dataclass
class OnnxModel(Extractor):
    """The first output of the model in `file`, given (pixel - `mean`) / `std` for pixels from 0 to 255.

    The defaults are ArcFace's. `sha256` identifies the weights, and is filled in from the file.
    """

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = dict.fromkeys(("whole", "box", "aligned"), (112, 112))
    face_frame = "five-point"
    pretrained = True
    colour = True

    file: str
    sha256: str | None = None
    mean: float | tuple[float, float, float] = 127.5
    std: Annotated[float, Field(gt=0)] | tuple[Annotated[float, Field(gt=0)], ...] = 127.5
    channels: Literal["rgb", "bgr"] = "rgb"

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        if np.size(self.std) not in (1, 3):
            raise InputError(f"onnx.std must be one number or three, not {self.std}")
        if self.sha256 is None:
            path = self._find(None)
            self.file, self.sha256 = str(path), weights_hash(path)

    def prepare(self, models: Path | None) -> None:
        self._path = self._find(models)
        if weights_hash(self._path) != self.sha256:
            raise InputError(f"{self._path} is not the model that the recipe records: its SHA-256 is not {self.sha256}")
        _session(self._path, self.sha256)

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        session, given = _session(self._path, self.sha256)
        scaled = ((frame if self.channels == "rgb" else frame[..., ::-1]) - np.array(self.mean)) / np.array(self.std)
        batch = (scaled.transpose(2, 0, 1) if given.shape[1] == 3 else scaled)[None]
        dtype = np.float16 if given.type == "tensor(float16)" else np.float32
        try:
            output = session.run(None, {given.name: np.ascontiguousarray(batch, dtype)})[0]
        except Exception as error:
            raise InputError(f"{self.file} refuses input of {batch.shape}: {' '.join(str(error).split())}") from None
        if not np.isfinite(output).all():
            raise InputError(f"{self.file} gives NaN or infinity; check mean and std")
        return np.reshape(output, (1, -1))

    def _find(self, models: Path | None) -> Path:
        """The file itself, or one of its name in a models folder, as on another machine."""
        name = PureWindowsPath(self.file).name  # understands both kinds of slash
        for path in (Path(self.file).expanduser(), *(folder / name for folder in model_folders(models))):
            if path.is_file():
                return path.resolve()
        raise UnavailableError(f"the model {self.file} does not exist; give its path, or put it in $PIFR_MODELS")


@lru_cache(maxsize=1)
def _session(path: Path, _sha256: str) -> tuple[Any, Any]:
    """The model and its one input. Kept outside the extractor, which has to pickle."""
    try:
        import onnxruntime
    except ImportError:
        raise UnavailableError("the onnx extractor needs onnxruntime; run `pip install onnxruntime`") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        # From bytes, so that no weights come from side files that the hash does not cover.
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise InputError(f"cannot load {path} as a one-file ONNX model: {' '.join(str(error).split())}") from None
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or 3 not in inputs[0].shape[1::2]:
        raise InputError(f"{path} must take one batch of colour images, not {[given.shape for given in inputs]}")
    return session, inputs[0]
