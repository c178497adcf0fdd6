"""The HTML report, read back as a browser would."""

import base64
import io
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from pifr.api import Result
from pifr.images import load_image
from pifr.report.page.mistakes import worst_mistakes
from pifr.report.plots.result_plots import ResultPlots
from pifr.results.cells import fill_in, parse_metrics
from tests.people import write_two_experiments

AWKWARD = "_$\\x{$ <script>\"'</td>&amp; 人"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def images(self, kind):
        found = [(own["alt"], *own["src"].split(",")) for tag, own in self.tags if tag == "img"]
        return [(alt, base64.b64decode(data)) for alt, start, data in found if start == f"data:image/{kind};base64"]


@pytest.fixture(scope="module")
def saved(pifr, heads, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "demo.npz"
    rows = ["--method", "pixels", "--method", "pixels+lda"]
    pifr("run", heads / "manifest.csv", *rows, "-o", path)
    return path


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing is most of a report's time."""
    monkeypatch.setattr(ResultPlots, "pictures", lambda _: [])
    monkeypatch.setattr("pifr.report.page.sections.by_column", lambda *_: None)


@pytest.fixture
def report(pifr, tmp_path):
    def write(*arguments):
        pifr("report", *arguments, "-o", tmp_path / "report.html")
        return Page(tmp_path / "report.html")

    return write


def test_the_page_holds_everything_and_names_stay_text(report, saved, tmp_path):
    result = Result.load(saved)
    summary = result.summary
    summary.title = summary.rows[0].label = summary.command = AWKWARD
    summary.rows.append(summary.rows[1].model_copy(update={"id": "absent", "skipped": "it needs a list"}))
    fill_in(result, parse_metrics([], summary.task)).save(tmp_path / "odd.npz")
    page = report(tmp_path / "odd.npz", "--metric", "rank-3", "--plots", tmp_path / "plots")

    assert page.texts.count(AWKWARD) == 7  # the title, the command, and the row in five tables
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert all(own[key].startswith(("data:", "#")) for _, own in page.tags for key in ("src", "href") if key in own)
    assert len(page.images("svg+xml")) == 5
    assert all("Stand-in" in alt for alt, _ in page.images("svg+xml"))
    for cell in filter(lambda cell: cell.interval, summary.cells):
        assert f"{cell.interval[0]:.1f}\N{EN DASH}{cell.interval[1]:.1f}\n{cell.correct}/{cell.total}" in page.texts
    assert {"rank-3 (%), stand-in data", "Skipped: it needs a list."} <= set(page.texts)
    assert any(f"numpy {np.__version__}" in text for text in page.texts)
    for name in ("pose", "cmc", "roc", "det", "scores"):
        assert (tmp_path / f"plots/odd-{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(tmp_path / f"plots/odd-{name}.png").width > 1000
    assert (tmp_path / "plots/odd-tables.tex").read_text().count(r"\begin{tabular}") == 2


def test_the_worst_errors_are_those_outscored_by_most(report, saved, heads, no_plots):
    result = Result.load(saved)
    (_, trial, outcome), *_ = result.parts("pixels")
    probes = trial.probes.iloc[outcome.attempts["probe"]]
    own = outcome.scores[probes["subject"].to_numpy()[:, None] == trial.subjects]
    worst = np.argsort(own - outcome.scores.max(axis=1))[:2]
    enrolled = trial.gallery.set_index("subject")["id"]
    expected = [
        name
        for row in worst
        for name in (
            probes["id"].iloc[row],
            enrolled[trial.subjects[outcome.scores[row].argmax()]],
            enrolled[probes["subject"].iloc[row]],
        )
    ]
    shown = report(saved, "--errors", 2).images("jpeg")[:6]
    assert [name for name, _ in shown] == expected
    for name, content in shown:
        pixels = np.asarray(Image.open(io.BytesIO(content)).convert("L"), float)
        assert np.abs(pixels - load_image(heads / name)).mean() < 3
    assert not report(saved).images("jpeg")


def test_images_that_have_moved_are_named_and_can_be_pointed_to(pifr, report, saved, heads, tmp_path, no_plots):
    result = Result.load(saved)
    (name,) = result.summary.roots
    result.summary.roots[name] = str(tmp_path / "gone")
    result.save(moved := tmp_path / "moved.npz")
    error = pifr("report", moved, "--errors", 1, "-o", tmp_path / "r.html", code=2).stderr
    assert str(tmp_path / "gone") in error and f"--data {name}=" in error
    assert not (tmp_path / "r.html").exists()
    for root in (heads, heads / "manifest.csv"):
        assert report(moved, "--errors", 1, "--data", f"{name}={root}").images("jpeg")


def test_a_row_without_its_score_matrix_says_what_it_lacks(report, saved, tmp_path, no_plots):
    result = Result.load(saved)
    result.outcomes["pixels"] = {key: replace(part, scores=None) for key, part in result.outcomes["pixels"].items()}
    result.save(tmp_path / "ranks.npz")
    texts = report(tmp_path / "ranks.npz", "--metric", "eer").texts
    assert "n/a" in texts and any(text.startswith("pixels has no ROC or DET") for text in texts)
    scores = ResultPlots(result).scores["pixels"]
    assert scores.roc is None and scores.counts == (len(result.attempts("pixels")),) * 2


def test_imported_pairs_join_an_identification(pifr, report, saved, tmp_path, no_plots):
    lines = [f"p{n},s{n % 7},r{n},s{(n + n % 2) % 7},{n % 5 - 2 * (n % 2)}" for n in range(40)]
    header = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score"
    (tmp_path / "scores.csv").write_text("\n".join([header, *lines]))
    pifr("import-scores", tmp_path / "scores.csv", "-o", imported := tmp_path / "demo.npz")
    texts = report(saved, imported, "--metric", "rank-2", "--errors", 1, "--plots", tmp_path / "plots").texts
    assert sum(text.startswith("rank-2 (%)") for text in texts) == 1
    assert "Imported scores have no images." in texts
    assert sorted(path.name for path in (tmp_path / "plots").glob("*.tex")) == [
        "1-demo-tables.tex",
        "2-demo-tables.tex",
    ]
    plots = ResultPlots(Result.load(imported))
    assert plots.roc() and plots.det() and plots.histograms() and not plots.cmc()
    assert "have none" in pifr("report", imported, "--errors", 1, "-o", tmp_path / "r.html", code=2).stderr


def test_misjudged_pairs_are_ordered_by_their_own_folds_threshold(pifr, heads, tmp_path):
    from pifr.datasets.registry import open_dataset
    from pifr.figures.lfw_roc import drawn_pairs

    drawn_pairs(open_dataset("heads", heads)).iloc[::20].to_csv(pairs := tmp_path / "pairs.csv", index=False)
    pifr("run", heads / "manifest.csv", "--pairs", pairs, "--method", "pixels", "-o", tmp_path / "pairs.npz")
    result = Result.load(tmp_path / "pairs.npz")
    wrongness = {}
    for _, trial, outcome in result.parts("pixels"):
        tried = trial.attempts(outcome)
        margins = (tried["score"] - outcome.facts["threshold"]) * np.where(tried["same"], -1, 1)
        wrongness |= zip(zip(tried["other_id"], tried["id"], strict=True), margins, strict=True)
    mistakes = worst_mistakes(result, "pixels", 5)
    assert [tuple(shown.id for shown in mistake.images) for mistake in mistakes] == sorted(
        wrongness, key=wrongness.get, reverse=True
    )[:5]
    for verdict, (first, second), _ in mistakes:
        assert verdict.startswith("False reject" if first.subject == second.subject else "False accept")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--metric", "best"], "not a metric"),
        (["--metric", "accuracy"], "metric for verification"),
        (["--data", "lfw=."], "no dataset 'lfw'"),
    ],
)
def test_bad_options_get_one_error(pifr, saved, tmp_path, arguments, cause):
    assert cause in pifr("report", saved, *arguments, "-o", tmp_path / "r.html", code=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_page_never_replaces_a_result(pifr, saved, tmp_path):
    other = shutil.copy(saved, tmp_path / "other.npz")
    assert ".html" in pifr("report", saved, "-o", other, code=2).stderr
    assert other.read_bytes() == saved.read_bytes()


def test_the_page_opens_with_the_answer(report, saved, tmp_path):
    page = report(saved, "--title", "Heads", "--label", "pixels=Raw pixels", "--plots", tmp_path / "plots")
    tags = [tag for tag, _ in page.tags]
    first_screen = tags[: tags.index("details")]
    assert (first_screen.count("table"), first_screen.count("img")) == (1, 1)
    assert not any("open" in own for tag, own in page.tags if tag == "details")
    answer = page.texts[: page.texts.index("Intervals and counts")]
    assert {"Heads", "Raw pixels", "-30°", "Which differences are more than chance?"} <= set(answer)
    assert any(Result.load(saved).summary.experiments[0] in text for text in answer)
    assert not any(re.search(r"\d/\d|\d\N{EN DASH}\d", text) for text in answer[answer.index("method") :])
    assert "Raw pixels &" in (tmp_path / "plots/demo-tables.tex").read_text()


def test_two_experiments_get_plots_of_their_own(pifr, report, tmp_path):
    pifr("reproduce", write_two_experiments(tmp_path), "-o", tmp_path / "two.npz")
    left, front = ResultPlots.of_each_experiment(Result.load(tmp_path / "two.npz"))
    assert (left.scores["e"].counts[0], front.scores["e"].counts[0]) == (16, 8)
    assert (left.roc().name, front.cmc().name) == ("roc-left", "cmc-front")
    assert "CMC of left: rank 1" in pifr("inspect", tmp_path / "two.npz").stdout


def test_pairs_with_no_threshold_show_their_errors_at_the_best_one(pifr, heads, tmp_path):
    from pifr.datasets.registry import open_dataset
    from pifr.figures.lfw_roc import drawn_pairs

    drawn_pairs(open_dataset("heads", heads)).iloc[::20].to_csv(pairs := tmp_path / "pairs.csv", index=False)
    pifr("run", heads / "manifest.csv", "--pairs", pairs, "--method", "pixels", "-o", tmp_path / "pairs.npz")
    result = Result.load(tmp_path / "pairs.npz")
    for _, _, outcome in result.parts("pixels"):
        outcome.attempts = outcome.attempts.drop(columns="accepted")
    assert ["best threshold" in mistake.verdict for mistake in worst_mistakes(result, "pixels", 2)] == [True] * 2
