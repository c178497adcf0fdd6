"""A table is reused while its inputs stay the same, so a dataset must name every file that its marks come from."""

import pytest

from pifr.datasets.registry import open_source
from pifr.datasets.synthetic.trees import write_tree

CFP = {
    **{f"Data/Images/00{who}/{pose}/01.jpg": (40, 40) for who in (1, 2) for pose in ("frontal", "profile")},
    **{
        f"Protocol/Pair_list_{pose[0]}.txt": f"1 001/{pose}/01.jpg\n2 002/{pose}/01.jpg"
        for pose in ("Frontal", "Profile")
    },
    "Protocol/Split/FP/01/same.txt": "1,1",
    "Protocol/Split/FP/01/diff.txt": "1,2",
    "Data/Fiducials/001/profile/01.txt": "11.5,21\n" * 30,
}
SHOT = "001/01/05_1/001_01_01_051_07"
TREES = {
    "cfp": ("cfp", "", CFP),
    "idiap": ("multipie", "", {f"data/{SHOT}.png": (40, 40), f"marks/{SHOT}.pos": "2\n10 10\n20 10"}),
    "beside": ("multipie", "data", {f"data/{SHOT}.png": (40, 40), f"MPie_Labels/{SHOT}.pos": "2\n10 10\n20 10"}),
    "pointing04": ("pointing04", "", {"P/person01146+0+0.jpg": (40, 40), "P/person01146+0+0.txt": "9 9 4 4"}),
    "manifest": (None, "m.csv", {"a.png": (40, 40), "m.csv": "path,subject,x,y,width,height\na.png,a,1,1,9,9"}),
}


def marks(dataset):
    found = map(dataset.annotation, dataset.samples["id"])
    return [[None if part is None else part.tolist() for part in vars(mark).values()] for mark in found if mark]


@pytest.mark.parametrize("name", [*TREES, "heads", "multipie", "pie", "scface"])
def test_marks_need_no_file_outside_their_places(tree, tmp_path, name):
    if name in TREES:
        dataset, given, files = TREES[name]
        source = tree(files) / given
    else:
        dataset, source = name, write_tree(name, tmp_path / name, 1, (32, 32))
    expected, unread = marks(open_source(source, dataset)), open_source(source, dataset)
    images = set(unread.paths())
    for path in list(tmp_path.rglob("*")):
        if path.is_file() and path not in images and not any(map(path.is_relative_to, unread.annotation_places)):
            path.unlink()
    assert expected and marks(unread) == expected
    assert unread.annotation_places and all(place.exists() for place in unread.annotation_places)
