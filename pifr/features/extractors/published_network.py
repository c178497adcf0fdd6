"""What the networks that pifr knows by name have in common."""

from pathlib import Path
from typing import ClassVar

from pifr.errors import InputError
from pifr.features.extractor import Extractor
from pifr.io.model_downloads import MODELS
from pifr.landmarks.models import find_model, installed_model, weights_hash


class PublishedNetwork(Extractor):
    """A network of one input size, whose file `pifr fetch NAME` brings."""

    name: ClassVar[str]
    pretrained = True

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        if size != self.size:
            raise InputError("{} takes the size {}x{}, not {}x{}".format(self.name, *self.size, *size))

    def model_files(self, models: Path | None) -> list[Path]:
        return [path] if (path := installed_model(self.name, models)) else []

    def prepare(self, models: Path | None) -> None:
        path = find_model(self.name, models)
        # Only these weights go by this name, so a recipe need not record their hash.
        if weights_hash(path) not in MODELS[self.name].files[0].sha256:
            raise InputError(f"{path} is not the published {self.name}: its checksum differs")
        self.load(path)

    def load(self, path: Path) -> None:
        raise NotImplementedError
