import pytest

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.datasets.registry import DATASETS, fetched_folder, locate, open_dataset, open_source
from pifr.errors import InputError, UnavailableError

COIL = ["set/images/obj1__0.png", "set/images/obj2__0.png"]


@pytest.mark.parametrize("name", DATASETS)
def test_a_root_without_the_dataset_says_what_was_expected(tree, name):
    with pytest.raises(InputError, match=r"data .*(expected files such as|it has no)"):
        open_dataset(name, tree("holiday/beach.jpg", "notes.txt"))


@pytest.mark.parametrize("name", sorted(set(DATASETS) - {"heads"}))
def test_an_absent_dataset_says_how_to_get_it(name):
    with pytest.raises(UnavailableError, match=rf"(https?://|pifr fetch {name}).*--data {name}="):
        locate(name, {})


def test_the_order_of_places(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIFR_DATA", str(tmp_path / "shared"))
    tree("x", root=fetched_folder("coil20"))
    (tmp_path / "shared/coil20").mkdir(parents=True)
    assert locate("coil20", {}) == fetched_folder("coil20")
    shared = tree("x", root="shared/coil20")
    assert locate("coil20", {"lfw": tmp_path}) == shared
    assert locate("coil20", {"coil20": tmp_path}) == tmp_path


def test_a_mistyped_root_or_name_is_not_merely_unavailable(tmp_path):
    for name, roots, message in [("lfw", {"lfw": tmp_path / "typo"}, "no folder"), ("lwf", {}, "did you mean lfw")]:
        with pytest.raises(InputError, match=message) as caught:
            locate(name, roots)
        assert not isinstance(caught.value, UnavailableError)


@pytest.mark.parametrize("marked", ["", "set/", "set/images/"])
@pytest.mark.parametrize("given", ["", "set", "set/images"])
def test_no_choice_of_root_hides_the_marker(tree, marked, given):
    assert open_dataset("coil20", tree(*COIL, marked + STAND_IN_MARKER) / given).stand_in


def test_a_marker_beside_the_images_does_not_count(tree):
    assert not open_dataset("coil20", tree(*COIL, "other/" + STAND_IN_MARKER)).stand_in


def test_no_link_or_manifest_hides_the_marker(tree, tmp_path):
    root = tree(*COIL, STAND_IN_MARKER, {"set/list.csv": f"path,subject\n{COIL[0][4:]},1\n"})
    outside = tree({"list.csv": f"path,subject\n../data/{COIL[0]},1\n"}, root="outside")
    (tmp_path / "link").symlink_to(root / "set/images")
    (outside / "obj1__0.png").symlink_to(root / COIL[0])
    assert open_source(root / "set/list.csv").stand_in
    assert open_source(outside / "list.csv").stand_in
    assert open_source(outside, "coil20").stand_in
    assert open_source(tmp_path / "link", "coil20").stand_in
    assert open_source(tmp_path / "link", pattern="obj{subject}__{}").stand_in


def test_each_kind_of_source(tree):
    root = tree("a/1.jpg", "b/1.jpg", {"list.csv": "path,subject\na/1.jpg,s\n"})
    assert open_source(root / "list.csv", "manifest").samples["subject"].tolist() == ["s"]
    assert open_source(root).samples["subject"].tolist() == ["a", "b"]
    assert open_source(root, pattern="{subject}.jpg").samples["subject"].tolist() == ["1", "1"]
    for arguments, message in [
        ((root / "typo.csv",), "cannot read .*typo.csv"),
        ((root / "list.csv", "lfw"), "is a file"),
        ((root, "lfw", "{subject}"), "not both"),
    ]:
        with pytest.raises(InputError, match=message):
            open_source(*arguments)
