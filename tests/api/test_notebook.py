"""The API takes what a notebook holds, and has a documented function for every command."""

import inspect
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pifr import api
from pifr.cli import COMMANDS
from pifr.methods.baselines.lda import Lda
from tests.people import People

OTHER_NAMES = {"train-dpfd": ["train"], "train-rfsme": ["train"], "protocols": ["protocols", "show_protocol"]}
OTHER_NAMES["export"] = [f"export_{what}" for what in ("crops", "descriptors", "scores", "baseline")]


@dataclass
class Head(api.Step):
    width: int = 1

    def transform(self, features):
        return features[:, : self.width]


@pytest.fixture(scope="module")
def people():
    """In an order that is not that of the ids."""
    made = People.make(identity=0.4)
    order = np.random.default_rng(0).permutation(len(made.samples))
    return made.samples[["path", "subject", "pose", "split", "light"]].iloc[order], made.features[order]


def averages(result):
    return result.cells.query("column == 'average'").set_index("method")["value"].to_dict()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_a_function_whose_arguments_are_named_and_documented(command):
    for name in OTHER_NAMES.get(command, [command.replace("-", "_")]):
        function = getattr(api, name)
        for parameter in inspect.signature(function).parameters.values():
            assert parameter.kind != parameter.VAR_KEYWORD
            assert parameter.name in function.__doc__, (name, parameter.name)


def test_samples_and_features_in_memory_give_what_their_files_give(cells, people, tmp_path, monkeypatch):
    samples, features = people
    sources = People.make(identity=0.4).write_sources(tmp_path)
    expected = cells("run", *sources, "--method", "e+lda")["e+lda", "average"]["value"]
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    forms = [features, (samples["path"], features), pd.DataFrame(features, samples["path"]), pd.DataFrame(features)]
    for form in forms:
        assert averages(api.run(samples, ["lda"], features=form)) == {"lda": expected}
    assert averages(api.run(samples.drop(columns="path"), ["lda"], features=features))["lda"] == pytest.approx(expected)
    model = api.train("lda", features, samples=samples)
    assert averages(api.evaluate(features, model, samples=samples)) == {"lda": expected}
    api.run(samples.drop(columns="split"), ["cosine"], features=features)
    assert not list((tmp_path / "empty").iterdir())


def test_an_array_without_its_samples_is_refused(people, tmp_path):
    samples, features = people
    samples.to_csv(tmp_path / "samples.csv", index=False)
    for call in (lambda: api.run(tmp_path / "samples.csv", features=features), lambda: api.train("lda", features)):
        with pytest.raises(api.InputError, match="DataFrame"):
            call()
    with pytest.raises(api.InputError, match="one per id"):
        api.run(samples, features=features[1:])


def test_instances_keep_their_own_parameters_and_are_never_changed(people):
    samples, features = people
    pca, pipeline = PCA(3), make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    result = api.run(
        samples, [Head(2), Head(features.shape[1]), "raw", pca, pipeline, Lda(ridge=2.0)], features=features
    )
    figures = averages(result)
    assert figures["Head"] < figures["Head#2"] == figures["raw"]
    trains = (samples["split"] == "train").to_numpy()
    projected = clone(pipeline).fit(features[trains], samples["subject"][trains]).transform(features)
    assert figures["Pipeline"] == averages(api.run(samples, ["raw"], features=projected))["raw"]
    assert result.row("PCA").steps[0]["n_components"] == 3
    assert (
        figures["lda(ridge=2.0)"]
        == averages(api.run(samples, ["lda"], features=features, settings={"lda.ridge": 2}))["lda"]
    )
    assert not hasattr(pca, "components_") and not hasattr(pipeline[0], "mean_")
    tuning = api.tune(samples, Head(), {"width": [1, 4]}, features=features)
    assert tuning.best == {"Head.width": 4}


def test_a_result_prints_as_its_table_and_goes_wherever_its_file_does(pifr, people, tmp_path):
    samples, features = people
    result = api.run(samples, ["raw", "lda"], features=features)
    result.save(tmp_path / "result.npz")
    assert (
        f"{result}\n"
        == pifr("inspect", tmp_path / "result.npz").stdout
        == f"{api.Result.load(tmp_path / 'result.npz')!r}\n"
    )
    assert result.cells["value"].tolist() == [cell.value for cell in result.summary.cells]
    assert api.check(result, result).passed
    assert api.compare([result])[0] == ["raw", "lda"]
    assert api.report([result], tmp_path / "page.html") == [tmp_path / "page.html"]
    api.export_scores(result, tmp_path / "scores.csv", "lda")
    assert (
        averages(api.import_scores(pd.read_csv(tmp_path / "scores.csv"), name="lda"))["lda"] == averages(result)["lda"]
    )


@pytest.mark.parametrize("index", [None, "id"])
@pytest.mark.parametrize("kept", ["who >= 0", "who != 3"])
def test_a_shuffled_or_filtered_frame_keeps_each_row_with_its_features(index, kept):
    made = People.make(identity=0.9)
    order = made.samples.query(kept).sample(frac=1, random_state=0).index
    samples = made.samples.loc[order, ["subject", "split"]].rename_axis(index)
    features = pd.DataFrame(made.features).loc[order]
    for form in (features, features.to_numpy()):
        assert averages(api.run(samples, ["raw"], features=form)) == {"raw": 100}
    if index:
        assert averages(api.run(samples, ["raw"], features=features[::-1])) == {"raw": 100}
    else:
        with pytest.raises(api.InputError, match="own index"):
            api.run(samples, ["raw"], features=features[::-1])


def test_two_frames_share_their_row_numbers_and_yet_no_image():
    made = People.make(identity=0.4)
    samples, trains = made.samples[["subject", "split"]], made.rows("split == 'train'")
    model = api.train("lda", made.features[trains], samples=samples[trains])
    apart = api.evaluate(made.features[~trains], model, samples=samples[~trains])
    assert averages(apart) == pytest.approx(averages(api.run(samples, ["lda"], features=made.features)))
    with pytest.raises(api.InputError, match="images under test"):
        api.evaluate(made.features[trains][: (~trains).sum()], model, samples=samples[~trains])


def test_one_thing_stands_for_a_list_of_one(people, tmp_path):
    samples, features = people
    for method in ("lda", Head, PCA(3), make_pipeline(PCA(3))):
        assert averages(api.run(samples, method, features=features)) == averages(
            api.run(samples, [method], features=features)
        )
    result = api.run(samples, ["raw", "lda"], features=features)
    assert api.compare(result) == api.compare([result])


@pytest.mark.parametrize("name", api.__all__)
def test_every_signature_can_be_shown(name):
    found = getattr(api, name)
    methods = [one for key, one in inspect.getmembers(found, inspect.isfunction) if not key.startswith("_")]
    for function in methods if inspect.isclass(found) else [found]:
        assert str(inspect.signature(function)).startswith("(")
