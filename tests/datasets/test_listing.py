from pifr.datasets.listing import Listing, settle


def test_clutter_and_other_files_are_passed_over(tree):
    root = tree("a/1.JPG", "a/._1.JPG", "a/Thumbs.db", ".DS_Store", ".old/2.jpg", "__MACOSX/a/1.jpg", "a/1.txt")
    assert Listing.of(root).images(".+")["id"].tolist() == ["a/1.JPG"]


def test_links_are_followed_but_not_in_circles(tree):
    root, other = tree("a/1.png"), tree("2.png", root="other")
    (root / "b").symlink_to(other)
    (other / "back").symlink_to(root)
    (root / "a/up").symlink_to(root.parent)
    assert sorted(Listing.of(root).images(".+")["id"]) == ["a/1.png", "b/2.png"]


def test_ids_start_from_the_deepest_shared_folder(tree):
    root = tree("set/a1/1.png", "set/a2/1.png")
    for given in (root, root / "set"):
        folder, samples = settle(given, Listing.of(given).images(".+"), [])
        assert (folder, samples["id"].tolist()) == (root / "set", ["a1/1.png", "a2/1.png"])
