"""How an image becomes a feature vector. Artifacts record this, so that a mismatch can be refused by name."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_SIDE = 4096
_INCIDENTAL = ("yaw", "file", "device", "batch")  # these change no feature; a model file goes by its hash


def _split_size(size: object) -> object:
    return size.lower().replace("\N{MULTIPLICATION SIGN}", "x").split("x") if isinstance(size, str) else size


Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]
Size = Annotated[tuple[Side, Side], BeforeValidator(_split_size)]  # width, height; also written "WxH"


def rendition_of(low_resolution: tuple[int, int] | None) -> str:
    return "{}x{}".format(*low_resolution) if low_resolution else ""


class Recipe(BaseModel):
    """Cut a frame out of the image, scale it to `size`, perhaps lower its resolution, and describe it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    extractor: str
    parameters: dict[str, Any] = {}
    frame: Literal["whole", "centre", "box", "aligned", "five-point", "five-point-edge"] | None = None
    crop: Size | None = None  # the `centre` frame, in the image's own pixels
    size: Size | None = None
    low_resolution: Size | None = None  # shrink to this and enlarge again, both bicubically
    mirror: bool = False  # flip faces that look to the image's left, so that all look the same way
    flip: bool = False  # take the mean of the features of the frame and of its mirror image
    yaw: bool = False  # find landmarks for their yaw, even where frame and extractor need none
    detector: str | None = None  # what found the faces, if anything had to

    @property
    def name(self) -> str:
        """What messages call the extractor."""
        return str(self.parameters.get("name") or self.parameters.get("file") or self.extractor)

    def as_meant_in(self, format_version: int) -> Recipe:
        """A stored recipe in today's terms. Format 1 cut its five-point frame otherwise."""
        is_renamed = format_version == 1 and self.frame == "five-point"
        return self.model_copy(update={"frame": "five-point-edge"}) if is_renamed else self

    def differences(self, other: Recipe) -> list[str]:
        """Each setting on which two completed recipes disagree, as `name: ours against theirs`."""
        ours, theirs = self._flat(), other._flat()
        if not (self.detector and other.detector):  # given points go with any detector's
            del ours["detector"], theirs["detector"]
        return [
            f"{key}: {ours.get(key)} against {theirs.get(key)}"
            for key in ours | theirs
            if ours.get(key) != theirs.get(key) and key not in _INCIDENTAL
        ]

    def __str__(self) -> str:
        settings = (f"{key}={value}" for key, value in self._flat().items() if key != "extractor" and value)
        return f"{self.extractor}({', '.join(settings)})"

    def _flat(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json")
        for key in ("crop", "size", "low_resolution"):
            settings[key] = settings[key] and "{}x{}".format(*settings[key])
        parameters = settings.pop("parameters")
        return settings | parameters
