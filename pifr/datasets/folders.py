"""A user's own images, labelled by the folders they lie in or by a pattern of their names."""

import re
from collections import Counter
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import composed, unified_poses
from pifr.datasets.listing import IMAGE_SUFFIX, Listing, by_id
from pifr.datasets.manifest import SPLITS
from pifr.datasets.stand_ins import mark_stand_in
from pifr.datasets.text_files import column_name
from pifr.errors import InputError, some_of

_FIELD = re.compile(r"\{([^{}]*)\}")
_ENDS_IN_SUFFIX = re.compile(IMAGE_SUFFIX + "$", re.IGNORECASE)
_SPLIT_FOLDERS = {*SPLITS, "test", "val", "valid", "validation"}
MAX_PATTERN_FIELDS = 16


def read_subject_folders(root: Path) -> Dataset:
    """Images at `subject/image` or at `subject/pose/image`."""
    listing, images = _all_images(root)
    codes, folders = pd.factorize(images["folder"])
    parts = pd.Series([folder.split("/") for folder in folders.tolist()])  # each ends in an empty name
    if (misplaced := ~parts.map(len).isin([2, 3]).to_numpy()[codes]).any():
        raise InputError(
            f"{root / images['id'][misplaced].min()} is not at SUBJECT/IMAGE or SUBJECT/POSE/IMAGE; "
            "name the dataset, or give a file-name pattern or a manifest"
        )
    subjects = parts.str[0]
    if subjects.nunique() < 2 or subjects.str.lower().isin(_SPLIT_FOLDERS).all():
        raise InputError(
            f"the folders in {root} ({some_of(sorted(set(subjects)))}) do not look like one for each subject; "
            "name the folder that holds those, or give a pattern such as '{split}/{subject}/{}'"
        )
    labels = pd.DataFrame({"subject": subjects, "pose": parts.str[1]}, dtype=str)
    return _dataset(listing, labels.take(codes).reset_index(drop=True).assign(id=images["id"]))


def read_pattern(root: Path, pattern: str) -> Dataset:
    """Images whose path ends as `pattern` does. Each `{name}` becomes a column, and `{}` stands for any text.

    One field may end in `+`: where a name holds the separator too often, that field takes the surplus.
    """
    fields = _Fields(pattern)
    listing, images = _all_images(root)
    ids = images["id"].tolist()
    rows = [fields.of(sample_id) for sample_id in ids]
    if misfits := sorted(sample_id for sample_id, row in zip(ids, rows, strict=True) if row is None):
        raise InputError(f"{len(misfits)} of {len(ids)} images in {root} do not fit {pattern!r}: {some_of(misfits, 3)}")
    samples = pd.DataFrame(rows, dtype=str).assign(id=ids)
    if "split" in samples:
        samples["split"] = samples["split"].str.lower()
        if (unknown := ~samples["split"].isin(SPLITS)).any():
            raise InputError(f"the split of {root / samples['id'][unknown].min()} is not one of {', '.join(SPLITS)}")
    return _dataset(listing, samples)


def _all_images(root: Path) -> tuple[Listing, pd.DataFrame]:
    listing = Listing.of(root)
    images = listing.images("(?s:.+)")
    if images.empty:
        listing.refuse_as_empty("PNG, JPEG or other", "alice/1.jpg")
    if unreadable := sorted(listing.ending_in(".heic", ".heif", ".avif")):
        raise InputError(f"{root} holds images in a format that pifr cannot read; convert {some_of(unreadable, 3)}")
    return listing, images


def _dataset(listing: Listing, samples: pd.DataFrame) -> Dataset:
    poses = unified_poses(samples["pose"]) if "pose" in samples else ""
    samples = samples.assign(subject=composed(samples["subject"]), pose=poses)
    first = ["id", "subject", "pose"]
    return mark_stand_in(
        Dataset("folder", listing.root, by_id(samples[[*first, *samples.columns.drop(first)]])), listing
    )


class _Fields:
    """Cuts a path at the pattern's literal text. Any image format fits any other's extension."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        pieces = _FIELD.split(_ENDS_IN_SUFFIX.sub("", normalize("NFC", pattern).replace("\\", "/").removeprefix("./")))
        literals, fields = pieces[::2], [field.strip() for field in pieces[1::2]]
        self.names = [column_name(field.removesuffix("+")) for field in fields]
        self.wide = [place for place, field in enumerate(fields) if field.endswith("+")]
        if "subject" not in self.names:
            self._refuse("has no {subject}")
        if "id" in self.names:
            self._refuse("has {id}, which is the name of the image's path; call it something else")
        if len(self.wide) > 1:
            self._refuse("has more than one field with +")
        if twice := [name for name, count in Counter(self.names).items() if name and count > 1]:
            self._refuse(f"has {{{twice[0]}}} twice; write {{}} for one of them")
        if any("{" in literal or "}" in literal for literal in literals):
            self._refuse("has a brace that is not closed")
        if "" in literals[1:-1]:
            self._refuse("has two fields with nothing between them")
        if len(self.names) > MAX_PATTERN_FIELDS:
            self._refuse(f"has over {MAX_PATTERN_FIELDS} fields")
        self.depth = "".join(literals).count("/") + 1
        # Atomic groups keep the time linear: a field ends at the first, or else the last, place that can end it.
        ends = [re.escape(literal) for literal in literals]
        self.from_left = self._cutter(ends)
        self.from_right = self._cutter([re.escape(literal[::-1]) for literal in reversed(literals)])

    def _refuse(self, cause: str) -> None:
        raise InputError(f"the pattern {self.pattern!r} {cause}")

    @staticmethod
    def _cutter(literals: list[str]) -> re.Pattern[str]:
        middle = "".join(f"(?>([^/]+?){literal})" for literal in literals[1:-1])
        return re.compile(f"{literals[0]}{middle}([^/]+){literals[-1]}", re.IGNORECASE)

    def of(self, sample_id: str) -> dict[str, str] | None:
        """The named fields, or None where the path does not fit."""
        path = "/".join(normalize("NFC", sample_id).rpartition(".")[0].split("/")[-self.depth :])
        left, right = self.from_left.fullmatch(path), self.from_right.fullmatch(path[::-1])
        if left is None or right is None:
            return None
        values, others = list(left.groups()), [value[::-1] for value in reversed(right.groups())]
        for wide in self.wide:
            # The fields before it are cut from the left, and those after it from the right.
            widest = path[left.start(wide + 1) : len(path) - right.start(len(values) - wide)]
            values = others = [*values[:wide], widest, *others[wide + 1 :]]
        for name, value, other in zip(self.names, values, others, strict=True):
            if name and value != other:
                self._refuse(
                    f"is ambiguous for {sample_id}: {{{name}}} may be {value!r} or {other!r}; "
                    "put + in the field that may hold the separator, as in {subject+} or {+}"
                )
        return {name: value for name, value in zip(self.names, values, strict=True) if name}
