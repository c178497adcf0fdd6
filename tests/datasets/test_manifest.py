import itertools

import pandas as pd
import pytest

from pifr.datasets.own.manifest import read_manifest
from pifr.datasets.own.paired import with_pairs
from pifr.datasets.typed_paths import among
from pifr.errors import InputError


@pytest.fixture
def manifest(tree):
    def read(text, **options):
        return read_manifest(tree("in/a.jpg", "in/b.jpg", "in/é.jpg", {"list.csv": text}) / "list.csv", **options)

    return read


def test_row_order_never_matters(manifest):
    rows = ["in/a.jpg,007,+15,Train,1", "in/b.jpg,7,15.0,GALLERY,2", "in/é.jpg,NA,-0,probe,"]
    for order in itertools.permutations(rows):
        dataset = manifest("\n".join(["path,subject,pose,split,Visit", *order]))
        assert dataset.samples.to_dict("list") == {
            "id": ["in/a.jpg", "in/b.jpg", "in/é.jpg"],
            "subject": ["007", "7", "NA"],
            "pose": ["15", "15", "0"],
            "split": ["train", "gallery", "probe"],
            "visit": ["1", "2", ""],
        }
    assert (dataset.name, dataset.annotation, dataset.stand_in) == ("manifest", None, False)


def test_optional_columns(manifest):
    samples = manifest("id,path,subject,split\n9,in/a.jpg,s,\n").samples
    assert samples.to_dict("records") == [{"id": "in/a.jpg", "subject": "s", "pose": "", "manifest_id": "9"}]


@pytest.mark.parametrize("typed", ["in\\a.jpg", ".\\in\\a.jpg", "in//a.jpg", "../data/in/a.jpg", "{root}/in/a.jpg"])
def test_every_spelling_of_a_path_is_one_image(manifest, tmp_path, typed):
    typed = typed.format(root=tmp_path / "data")
    assert manifest(f"path,subject\n{typed},s\n").samples["id"].tolist() == ["in/a.jpg"]
    with pytest.raises(InputError, match=r"line 3: .* already listed on line 2"):
        manifest(f"path,subject\nin/a.jpg,s\n{typed},t\n")


def test_images_may_lie_elsewhere(manifest, tree):
    image = tree("x.jpg", root="elsewhere") / "x.jpg"
    assert manifest(f"path,subject\n{image},s\n").paths()[0].samefile(image)


def test_names_that_look_equal_are_equal(manifest):
    text = "path,subject,pose\nin/a.jpg,Jose\u0301 P,Left\nin/b.jpg,José\xa0P,left\nin/é.jpg,x,Up\n"
    assert manifest(text).samples[["subject", "pose"]].to_numpy().tolist() == [["José P", "left"]] * 2 + [["x", "Up"]]


@pytest.mark.parametrize(("typed", "stored"), list(itertools.product(["\xe4.jpg", "a\u0308.jpg"], repeat=2)))
def test_either_encoding_of_an_accent_finds_its_file(manifest, tree, typed, stored):
    root = tree(stored)
    dataset = manifest(f"path,subject\n{typed},s\nin/a.jpg,s\nin/b.jpg,t\n")
    assert all(path.is_file() for path in dataset.paths())
    (root / "pairs.csv").write_text(f"first,second,same,fold\n{typed},in/a.jpg,1,1\n{stored},in/b.jpg,0,2\n", "utf-8")
    assert with_pairs(dataset, root / "pairs.csv").pairs["first"].nunique() == 1


def test_a_list_from_a_system_that_ignores_case_finds_its_files(manifest, tree):
    tree("Zoe\u0308/\xc4.JPG")
    assert manifest("path,subject\nZO\xcb\\a\u0308.jpg,s\n").paths()[0].is_file()


def test_of_two_files_that_differ_in_case_neither_is_guessed():
    assert among(["\xc4a", "\xe4a"], ["A\u0308a", "\xe4a", "\xe4A"]) == ["\xc4a", "\xe4a", None]


def test_text_that_pifr_guarded_or_a_web_page_padded_reads_as_it_looks(manifest):
    samples = manifest("path,subject,pose\nin/a.jpg,\u202aAnn\u200b,'-30\nin/b.jpg,Ann,-3.0e+01\n").samples
    assert samples[["subject", "pose"]].to_numpy().tolist() == [["Ann", "-30"]] * 2


def test_clutter_is_ignored(manifest):
    assert (
        len(manifest("path,subject\nin/a.jpg,s\nin\\._a.jpg,s\nin/THUMBS.DB,s\n.DS_Store,\n__MACOSX/a.jpg,s\n").samples)
        == 1
    )


def test_files_need_not_exist_for_embeddings(manifest):
    assert manifest("path,subject\ngone.jpg,s\n", check_files=False).samples["id"].tolist() == ["gone.jpg"]


@pytest.mark.parametrize(
    ("columns", "box"), [("left;top;right;bottom", "1,5;2;11,5;22"), ("X;Y;Width;Height", "1.5;2;10;20")]
)
def test_boxes(manifest, columns, box):
    dataset = manifest(f"path;subject;{columns}\nin/b.jpg;s;{box}\nin/a.jpg;s;NA;NA;;\n")
    assert dataset.annotation("in/b.jpg").box.tolist() == [1.5, 2, 11.5, 22]
    assert dataset.annotation("in/a.jpg") is None
    assert list(dataset.samples) == ["id", "subject", "pose"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,subject\nin/a.jpg,s\ngone.jpg,s\nin,s\n", r"line 3: path 'gone.jpg' is not a file.*1 more"),
        ("path,subject\nC:\\in\\a.jpg,s\n", "line 2: .* a drive letter"),
        ("path,subject\nin/a.jpg,\n", "line 2: the column 'subject' is empty"),
        ("path,subject,split\nin/a.jpg,s,test\n", "line 2: split 'test' is not one of train, gallery, probe"),
        ("path,subject,split\nin/a.jpg,s,probe\nin/b.jpg,s,\n", "line 3: split '' is not one of"),
        ("path,subject\nin/a.jpg,Ann\nin/b.jpg,ann\n", "line 3: subject 'ann' differs from 'Ann'"),
        ("path,subject,left,top,right\nin/a.jpg,s,1,1,2\n", "no column 'bottom'"),
        ("path,subject,left,top,right,bottom\nin/a.jpg,s,1,,5,5\n", "line 2: top '' is missing"),
        ("path,subject,left,top,right,bottom\nin/a.jpg,s,9,1,5,5\n", "line 2: right '5' leaves the box no area"),
    ],
)
def test_faults_name_their_line(manifest, text, message):
    with pytest.raises(InputError, match=message):
        manifest(text)


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN"])
def test_a_pose_that_says_it_has_no_value_is_unknown(manifest, cell):
    assert manifest(f"path,subject,pose\nin/a.jpg,NA,{cell}\nin/b.jpg,s,15\n").samples["pose"].tolist() == ["", "15"]


def test_a_data_frame_is_read_as_its_file(manifest, tmp_path, monkeypatch):
    frame = pd.DataFrame({"Path": ["in/b.jpg", "in/a.jpg"], "subject": ["007", "7"], "pose": [15.0, None]}, [5, 3])
    expected = manifest(frame.to_csv(index=False)).samples
    monkeypatch.chdir(tmp_path / "data")
    for held in (frame, frame.set_index("Path"), frame.rename(columns={"Path": "id"})):
        assert read_manifest(held).samples.equals(expected)
    assert read_manifest(frame.drop(columns="Path")).samples[["id", "subject"]].to_numpy().tolist() == [
        ["0", "007"],
        ["1", "7"],
    ]
