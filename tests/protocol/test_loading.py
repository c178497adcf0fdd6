from pathlib import Path

import pandas as pd
import pytest

from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.protocol.loading import MAX_PARENTS, load_protocol
from pifr.protocol.schema import Selection
from pifr.protocol.selection import select

BASE = """\
[settings]
lights = ["00..02"]
list = ""

[data.own]
source = 'photos\\all.csv'

[features.hog]
extractor = "hog"

[experiments.main]
dataset = "own"
only_subjects = "$list"
gallery = { where = { Pose = 0 } }
probe = [
    { where = { pose = "-1..1", light = "$lights" } },
]

[rows.plain]
features = "hog"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, base=BASE, **settings):
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in/base.toml").write_text(base, "utf-8-sig", newline="\r\n")
        (tmp_path / "child.toml").write_text(f"extends = 'in\\base.toml'\n{text}", "utf-8")
        return load_protocol(tmp_path / "child.toml", settings)

    return load


def test_ranges_and_columns_in_any_case(load):
    experiment = load("", lights="04000..04001, 7").experiments["main"]
    assert experiment.gallery[0].where == {"pose": ["0"]}
    assert experiment.probe[0].where == {"pose": ["-1", "0", "1"], "light": ["04000", "04001", "7"]}


def test_every_path_counts_from_the_file_that_spells_it(load, tmp_path):
    assert load("").data["own"].source == str(tmp_path / "in/photos/all.csv")
    assert load("").experiments["main"].only_subjects == ""
    for text in ("settings.list = 'a\\b.txt'", "experiments.main.only_subjects = 'a/b.txt'"):
        assert load(text).experiments["main"].only_subjects == str(tmp_path / "a/b.txt")
    assert load("settings.list = 'b.txt'", list="c.txt").experiments["main"].only_subjects == "c.txt"
    assert load("annotations.own = '~/a.csv'").annotations["own"] == str(Path.home() / "a.csv")
    assert load("features.hog.parameters.file = 'm'").features["hog"].parameters["file"] == str(tmp_path / "m")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('dataset = "own"', 'Dataset = "own"', "line 12: experiments.main.Dataset: no such key"),
        ('extractor = "hog"', "", "line 8: features.hog.extractor: Field required"),
        ('features = "hog"', 'features = "lbp"', "line 20: rows.plain.features: there is no 'lbp'"),
        ('"$lights"', '"$lamps"', "line 16: .*light: there is no setting 'lamps'"),
        ("-1..1", "1..-1", "line 16: .*pose: the range '1..-1' must run upward"),
        ("Pose = 0", "Pose = nan", "line 14: .* not a number"),
        ("'photos\\all.csv'", '"photos\\new.csv"', "line 6: data.own.source: .* write a Windows path with /"),
        ("'photos\\all.csv'", '"C:\\Users"', "line 6, .* write a Windows path with /"),
        ('"own"', "\u201cown\u201d", "line 12, .* a word processor's"),
        ('list = ""', "list = 0,5", "line 3, .* decimal point"),
        ('list = ""', "list = 07", "line 3, .* quotation marks"),
    ],
)
def test_an_error_names_the_file_and_line_that_has_it(load, old, new, message):
    with pytest.raises(InputError, match=rf"base\.toml.*{message}"):
        load("title = 'Mine'", BASE.replace(old, new))


def test_a_childs_error_is_its_own(load):
    with pytest.raises(InputError, match=r"child\.toml, line 3: features.hog.extractor: .*not 1"):
        load("[features.hog]\nextractor = 1")


def test_ancestors_may_not_circle_or_pass_the_limit(load, tmp_path):
    for base in ("extends = '../child.toml'", "extends = '../in/base.toml'"):
        with pytest.raises(InputError, match=r"base\.toml, line 1: extends: .* extends itself"):
            load("", base)
    for number in range(MAX_PARENTS + 1):
        (tmp_path / f"{number}.toml").write_text(f"extends = '{f'{number - 1}.toml' if number else 'demo'}'")
    assert load_protocol(tmp_path / f"{MAX_PARENTS - 1}.toml").rows == load_protocol("demo").rows
    with pytest.raises(InputError, match="over the limit of 16 ancestors"):
        load_protocol(tmp_path / f"{MAX_PARENTS}.toml")


def test_a_selection_never_drops_samples_for_their_spelling():
    samples = pd.DataFrame({"subject": ["José", "Bo"], "split": "probe", "visit": ["Monday", "monday"]})
    dataset = Dataset("own", Path(), samples)
    assert len(select(Selection(among={"Subject": "Jose\u0301", "split": "Probe"}), dataset)) == 1
    with pytest.raises(InputError, match="has the visit 'Monday' and the protocol asks for 'monday'"):
        select(Selection(among={"visit": "monday"}), dataset)
