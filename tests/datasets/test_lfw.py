import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import InputError

COUNTS = {"A_a": 2, "B_b": 1, "C_c": 3, "D_d": 1, "E_e": 1}
PAIRS = "2\t1\nA_a\t1\t2\nA_a\t1\tB_b\t1\nC_c\t1\t2\nD_d\t1\tC_c\t2\n"
PEOPLE = "2\n2\nA_a\t2\nB_b\t1\n3\nC_c\t3\nD_d\t1\nE_e\t1\n"


def images(variant="lfw"):
    return [f"{variant}/{name}/{name}_{n:04}.jpg" for name, count in COUNTS.items() for n in range(1, count + 1)]


@pytest.mark.parametrize("variant", ["lfw", "lfw2", "lfw_funneled", "lfw-deepfunneled"])
@pytest.mark.parametrize("lists", ["", "{variant}/"])
def test_any_variant_from_either_root(tree, variant, lists):
    lists = lists.format(variant=variant)
    root = tree(*images(variant), {lists + "pairs.txt": PAIRS, lists + "People.txt": PEOPLE})
    for given in (root, root / variant):
        dataset = open_dataset("lfw", given)
        assert dataset.root == root / variant
        assert dataset.samples["fold"].tolist() == list("11122222")
        assert dataset.pairs.to_numpy().tolist() == [
            ["A_a/A_a_0001.jpg", "A_a/A_a_0002.jpg", True, "1"],
            ["A_a/A_a_0001.jpg", "B_b/B_b_0001.jpg", False, "1"],
            ["C_c/C_c_0001.jpg", "C_c/C_c_0002.jpg", True, "2"],
            ["D_d/D_d_0001.jpg", "C_c/C_c_0002.jpg", False, "2"],
        ]


@pytest.mark.parametrize(
    "pairs",
    [
        PAIRS,
        "\ufeffView 2\n\n" + PAIRS.replace("\t", ", ").replace("\n", "\r\n\r\n"),
        PAIRS.upper(),
        PAIRS.replace("\t", ";").replace("2\n", "2.0;\n"),
    ],
)
def test_folds_come_from_the_pairs_where_people_are_not_listed(tree, pairs):
    assert open_dataset("lfw", tree(*images(), {"pairs.txt": pairs})).samples["fold"].tolist() == [*"1112222", ""]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (images(), "pairs.txt is neither in"),
        ([*images(), *images("lfw2"), {"pairs.txt": PAIRS}], r"several copies of LFW \(lfw, lfw2\)"),
        ([*images(), "lfw/B_b/B_b_0001.png", {"pairs.txt": PAIRS}], "two files for one image"),
        ([*images()[1:], {"pairs.txt": PAIRS}], "pairs.txt, line 2: image 1 of A_a is listed"),
        ([*images()[:-1], {"pairs.txt": PAIRS, "people.txt": PEOPLE}], "people.txt, line 8: image 1 of E_e"),
        ([*images(), {"pairs.txt": PAIRS[:-12]}], "has 3 pairs, but its header promises"),
        ([*images(), {"pairs.txt": "2" + PAIRS[3:]}], "not a View 2 list"),
        ([*images(), {"pairs.txt": PAIRS, "people.txt": PEOPLE[:-6]}], "promises 2 whole folds"),
        ([*images(), {"pairs.txt": PAIRS.replace("D_d\t1", "A_a\t2")}], "A_a in fold 2"),
    ],
)
def test_refusals(tree, files, message):
    with pytest.raises(InputError, match=message):
        open_dataset("lfw", tree(*files))


def test_real_counts(real_data):
    dataset = open_dataset("lfw", real_data("lfw"))
    assert (len(dataset.samples), dataset.samples["subject"].nunique()) == (13233, 5749)
    assert dataset.pairs.groupby(["fold", "same"]).size().tolist() == [300] * 20
    assert len({*dataset.pairs["first"], *dataset.pairs["second"]}) == 7701
