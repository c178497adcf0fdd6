"""What every user's network has in common: how pixels are scaled for it, and which of its outputs is the embedding."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BeforeValidator, Field

from pifr.arrays import Array, Floats, Pixels
from pifr.errors import InputError
from pifr.features.extractor import Extractor

logger = logging.getLogger(__name__)


def _split(numbers: object) -> object:
    return numbers.split(",") if isinstance(numbers, str) and "," in numbers else numbers


Positive = Annotated[float, Field(gt=0)]
Mean = Annotated[float | tuple[float, float, float], BeforeValidator(_split)]
Deviation = Annotated[Positive | tuple[Positive, Positive, Positive], BeforeValidator(_split)]
Scaling = Literal["arcface", "unit", "none", "imagenet"]

# The mean and the standard deviation, for red, green and blue from 0 to 255.
_SCALINGS: dict[str, tuple[Mean, Deviation]] = {
    "arcface": (127.5, 127.5),
    "unit": (0.0, 255.0),
    "none": (0.0, 1.0),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
_EMBEDDING_NAMES = ("embedding", "embeddings", "image_embeds", "pooler_output", "feature", "features")
_TOKENS = "last_hidden_state"


@dataclass(kw_only=True)
class Network(Extractor):
    """Gives a network (pixel - `mean`) / `std`, for pixels from 0 to 255, in the order of `channels`.

    `scaling` names a usual pair of `mean` and `std`. `output` names the embedding among several outputs, and `a*b` is
    the product of two. `sha256` identifies the weights.
    """

    face_frame = "five-point"
    pretrained = True

    sha256: str | None = None
    scaling: Scaling | None = None
    mean: Mean | None = None
    std: Deviation | None = None
    channels: Literal["rgb", "bgr", "grey"] | None = None
    output: str | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] | None = None
    batch: Annotated[int, Field(ge=1, le=4096)] | None = None

    def __post_init__(self) -> None:
        # A CPU is fastest while a batch's activations fit in its cache.
        self.batch_size = self.batch or (8 if self.device in (None, "cpu") else 128)

    def settle_scaling(self, usual: Scaling = "arcface") -> None:
        """Write out `mean`, `std` and `channels`."""
        if self.scaling and (self.mean, self.std) != (None, None):
            raise InputError("give either scaling, or mean and std, but not both")
        if self.mean and self.std and 0 < np.max(self.mean) <= 1 and np.max(self.std) < 1:
            raise InputError(
                "mean and std are for pixels from 0 to 255, and yours are for 0 to 1; multiply both by 255"
            )
        self.channels = self.channels or "rgb"
        mean, std = (
            one[::-1] if self.channels == "bgr" and isinstance(one, tuple) else one
            for one in _SCALINGS[self.scaling or usual]
        )
        self.scaling, self.mean, self.std = None, mean if self.mean is None else self.mean, self.std or std
        if self.channels == "grey" and np.size(self.mean) * np.size(self.std) > 1:
            raise InputError("a network of grey images takes one mean and one std, not three")

    def announce(self, name: str, *more: str) -> None:
        scaling = "from 0 to 255" if (self.mean, self.std) == (0, 1) else f"as (pixel - {self.mean}) / {self.std}"
        colours = "grey" if self.channels == "grey" else str(self.channels).upper()
        logger.info("%s is given %s pixels %s", name, colours, "; ".join([scaling, *more]))

    def scaled(self, frames: Pixels) -> Floats:
        """float32 (n, channels, height, width). OpenCV converts and scales each channel in one pass."""
        rows = frames.reshape(len(frames), -1, 3)
        planes = [cv2.cvtColor(rows, cv2.COLOR_RGB2GRAY)] if self.channels == "grey" else list(cv2.split(rows))
        means, deviations = (np.full(3, one, float) for one in (self.mean, self.std))
        batch = np.empty((len(frames), len(planes), rows.shape[1]), np.float32)
        for channel, plane in enumerate(planes[::-1] if self.channels == "bgr" else planes):
            gain = 1 / deviations[channel]
            cv2.addWeighted(plane, gain, plane, 0, -means[channel] * gain, batch[:, channel], cv2.CV_32F)
        return batch.reshape(len(frames), len(planes), *frames.shape[1:3])


def choose_output(outputs: Mapping[str, Array], name: str) -> str:
    """Which of a network's outputs for one batch is the embedding, as a value for `Network.output`."""
    if len(outputs) == 1:
        return next(iter(outputs))
    flat = {key: value.reshape(len(value), -1) for key, value in outputs.items() if value.ndim}
    lengths = [key for key, rows in flat.items() if rows.shape[1] == 1]
    vectors = [key for key, rows in flat.items() if 1 < rows.shape[1] == max(outputs[key].shape[1:])]
    vectors = [key for key in _EMBEDDING_NAMES if key in vectors][:1] or vectors
    if len(vectors) == 1:
        # AdaFace splits its embedding into a direction and a length. Its mirror fusion is on their product.
        is_unit = np.allclose(np.linalg.norm(flat[vectors[0]].astype(float), axis=1), 1, atol=0.01)
        is_split = is_unit and len(outputs) == 2 and lengths and (flat[lengths[0]] > 0).all()
        return f"{vectors[0]}*{lengths[0]}" if is_split else vectors[0]
    if not vectors and _TOKENS in outputs:
        return _TOKENS
    shapes = ", ".join(f"{key} {value.shape[1:]}" for key, value in outputs.items())
    raise InputError(f"cannot tell which output of {name} is the embedding; set output to one of: {shapes}")


def take_output(outputs: Mapping[str, Array], output: str, name: str) -> Array:
    """Of a transformer's tokens, the first stands for the image."""
    parts = []
    keys = {str(position): key for position, key in enumerate(outputs)} | {key: key for key in outputs}
    for wanted in [output] if output in keys else output.split("*"):
        if (key := keys.get(wanted)) is None:
            raise InputError(f"{name} has no output {wanted!r}; it has {', '.join(outputs)}")
        parts.append(outputs[key][:, 0] if key == _TOKENS and outputs[key].ndim == 3 else outputs[key])
    if len(parts) == 1:
        return parts[0]
    direction, length = (part.reshape(len(part), -1).astype(np.float32) for part in parts[:2])
    return np.asarray(direction * length)
