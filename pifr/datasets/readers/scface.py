"""SCface: mugshots, and surveillance images from three distances."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.datasets.readers.point_files import if_it_fits, numbers_on_line
from pifr.io.text_files import read_words

_NAME = (
    r"(?P<subject>\d{3})_(?:(?P<camera>cam[1-7](?=_)|cam8(?!_))(?:_(?P<distance>[1-3]))?|(?P<view>frontal|f|[lr][1-4]))"
)
_FIELDS = ["subject", "camera", "distance", "view"]
_ALL_CAMERAS = r".*/surveillance_cameras_all"
_ONE_CAMERA = r"surveillance_cameras_distance_\d/cam_\d|.*/surveillance_cameras_ir_cam8"
_MARKED = rf"{_ALL_CAMERAS}|{_ONE_CAMERA}|.*/mugshot_frontal_cropped_all"


def read_scface(listing: Listing) -> Dataset:
    images = listing.images(_NAME)
    images["place"] = listing.last_folders(images["folder"], 2)
    images = images[~images["place"].str.endswith("/mugshot_frontal_original_all")]
    if images.empty:
        listing.refuse_as_empty(
            "SCface", "mugshot_frontal_cropped_all/001_frontal.JPG and surveillance_cameras_all/001_cam1_1.jpg"
        )
    view = images["view"].str.upper()
    mugshot = (view == "FRONTAL") & ~images["place"].str.contains(r"rotation[^/]*$")
    camera = images["camera"].str.lower().mask(view != "", "rotation").mask(mugshot, "mugshot")
    images = images.assign(
        camera=camera, pose=camera.mask(mugshot, "frontal"), view=view.replace("FRONTAL", "F").mask(mugshot, "")
    )

    # The owners ship each surveillance image twice: in one folder for all, and in one for its camera.
    gathered = (
        images["place"].str.fullmatch(_ALL_CAMERAS).groupby([images[field] for field in _FIELDS]).transform("any")
    )
    images = images[~(gathered & images["place"].str.fullmatch(_ONE_CAMERA))]
    refuse_copies(listing.root, images, _FIELDS)

    folder, samples = settle(listing.root, images, ["subject", "pose", *_FIELDS[1:], "place"])
    marked = frozenset(samples["id"][samples.pop("place").str.fullmatch(_MARKED)])
    coordinates = listing.find("all.txt")
    labels = _Coordinates(folder, coordinates, marked) if coordinates and marked else None
    return Dataset("scface", folder, samples, annotation=labels)


@dataclass(frozen=True)
class _Coordinates:
    """The eye on the image's left, the other eye, the nose tip and the mouth's centre."""

    root: Path
    path: Path
    marked: frozenset[str]

    @cached_property
    def points(self) -> dict[str, Floats]:
        return {
            Path(name).stem.lower(): numbers_on_line(self.path, line, words, 8).reshape(4, 2)
            for line, (name, *words) in read_words(self.path)
            if name[:3].isdecimal()
        }

    def __call__(self, sample_id: str) -> Annotation | None:
        points = self.points.get(Path(sample_id).stem.lower()) if sample_id in self.marked else None
        return None if points is None else if_it_fits(Annotation(points.copy()), self.root / sample_id)
