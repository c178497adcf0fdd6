"""What macOS and Windows leave in every folder changes no dataset."""

import pytest

from pifr.datasets.registry import DATASETS, locate, open_dataset, open_source
from pifr.datasets.synthetic.trees import write_tree
from pifr.errors import InputError, UnavailableError

CROSS = "".join(f"A{n}_1.jpg {same}\nA{(n + 1 - same) % 10}_2.jpg {same}\n" for same in (1, 0) for n in range(10))
CROSS_IMAGES = [f"images/A{person}_{shot}.jpg" for person in range(10) for shot in (1, 2)]
CFP = [
    *(f"Data/Images/00{person}/{pose}/01.jpg" for person in (1, 2) for pose in ("frontal", "profile")),
    {
        f"Protocol/Pair_list_{pose[0]}.txt": f"1 001/{pose}/01.jpg\n2 002/{pose}/01.jpg"
        for pose in ("Frontal", "Profile")
    },
    {
        f"Protocol/Split/{kind}/01/{name}.txt": f"1,{n}"
        for kind in ("FP", "FF")
        for n, name in ((1, "same"), (2, "diff"))
    },
]
LAYOUTS = {
    "calfw": [*CROSS_IMAGES, {"pairs_CALFW.txt": CROSS}],
    "cplfw": [*CROSS_IMAGES, {"pairs_CPLFW.txt": CROSS}],
    "cfp": CFP,
    "cfp-ff": CFP,
    "coil20": ["coil-20-proc/obj1__0.png", "coil-20-proc/obj2__5.png"],
    "lfw": ["lfw/A/A_0001.jpg", "lfw/A/A_0002.jpg", "lfw/B/B_0001.jpg", {"pairs.txt": "1 1\nA 1 2\nA 1 B 1"}],
    "multipie": ["data/001/01/05_1/001_01_01_051_07.png", "data/002/01/05_1/002_01_01_051_07.png"],
    "pie": ["04000/illum/27_11.jpg", "04001/expression/N_W_27.jpg"],
    "pointing04": ["Person01/person01146+0+0.jpg", "Person02/person02143+0-45.jpg"],
    "scface": ["mugshot_frontal_cropped_all/001_frontal.JPG", "surveillance_cameras_all/001_cam1_3.jpg"],
}


def litter(root):
    for path in [root, *root.rglob("*")]:
        if path.is_dir():
            extras = [path / ".DS_Store", path / "Thumbs.db", path / "Desktop.ini"]
        else:
            copy = root / "__MACOSX" / path.relative_to(root)
            extras = [path.with_name(f"._{path.name}"), copy, root / "$RECYCLE.BIN" / path.name]
        for extra in extras:
            extra.parent.mkdir(parents=True, exist_ok=True)
            extra.write_bytes(b"\0\5\x16\7\xff")


def content(dataset):
    return dataset.root, dataset.samples.to_csv(), dataset.pairs is not None and dataset.pairs.to_csv()


@pytest.mark.parametrize("name", sorted(DATASETS.keys() - {"heads"}))
def test_a_named_dataset(tree, name):
    root = tree(*LAYOUTS[name])
    clean = content(open_dataset(name, root))
    litter(root)
    assert content(open_dataset(name, root)) == clean


@pytest.mark.parametrize("pattern", [None, "{subject}/{pose}/{}"])
def test_a_users_folders(tree, pattern):
    root = tree("a/0/1.png", "b/15/1.png")
    clean = content(open_source(root, pattern=pattern))
    litter(root)
    assert content(open_source(root, pattern=pattern)) == clean


def test_the_ids_of_embeddings(tree):
    root, ids = tree(LAYOUTS["lfw"][-1]), LAYOUTS["lfw"][:-1]
    assert content(open_dataset("lfw", root, [*ids, "lfw/A/._A_0001.jpg"])) == content(open_dataset("lfw", root, ids))


def test_a_stand_in_is_read_and_written_again_but_a_hidden_file_of_the_users_is_kept(tmp_path):
    root = write_tree("heads", tmp_path / "heads", 1, (16, 16))
    clean = content(open_dataset("heads", root))
    litter(root)
    assert content(open_dataset("heads", root)) == clean
    assert content(open_dataset("heads", write_tree("heads", root, 1, (16, 16)))) == clean
    (root / ".notes").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        write_tree("heads", root, 1, (16, 16))


def test_a_folder_with_only_clutter_holds_no_dataset(tree, monkeypatch):
    monkeypatch.setenv("PIFR_DATA", str(tree("coil20/.DS_Store")))
    with pytest.raises(UnavailableError, match="pifr fetch coil20"):
        locate("coil20", {})
