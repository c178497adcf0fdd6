"""Figure 7 of Zhang, Shao, Wong and Fu (ICCV 2013): the ROC of their Table 4."""

import logging
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.pairs import pair_table
from pifr.datasets.registry import locate, open_dataset
from pifr.datasets.true_landmarks import MANIFEST_FILE
from pifr.errors import InputError, UnavailableError
from pifr.figures.study import Study, figure_protocol
from pifr.io.files import scratch_folder
from pifr.protocol.loading import load_protocol
from pifr.protocol.rows import choose_rows
from pifr.protocol.schema import OwnData, Protocol
from pifr.report.plots.picture import Picture
from pifr.report.plots.result_plots import ResultPlots
from pifr.results.result import Result
from pifr.runner.plan import make_plan, open_data
from pifr.runner.tabulating import reproduce

TABLE = "rfsme-table4"
_FOLDS = 4
_MATCHES_PER_FOLD = 300

logger = logging.getLogger(__name__)


def lfw_roc(study: Study) -> Picture:
    result = study.lfw_result or _on_lfw(study) or _on_heads(study)
    picture = ResultPlots(result).roc(False, "RF-SME Figure 7: ROC of face verification, over all folds")
    if picture is None:
        raise InputError(f"this result of {TABLE} has no row with genuine and impostor scores")
    return replace(picture, name="rfsme-figure7")


def saved_table(named: Path | None, usual_places: Iterable[Path]) -> Result | None:
    """The result that the user named, or else one of the whole, unchanged table in any of the usual places."""
    if named is not None:
        result = Result.load(named)
        if result.summary.protocol != TABLE:
            raise InputError(f"{named} is a result of {result.summary.protocol}, not of {TABLE}")
        return result
    for path in filter(Path.is_file, usual_places):
        result = Result.load(path)
        summary = result.summary
        is_whole = set(result.outcomes) == set(load_protocol(TABLE).rows)
        if summary.protocol == TABLE and is_whole and not (summary.overrides or summary.is_stand_in):
            logger.info("drawing the ROC from %s", path)
            return result
    return None


def drawn_pairs(dataset: Dataset) -> pd.DataFrame:
    """As many matched as mismatched pairs, in folds that share no subject."""
    random, samples = np.random.default_rng(0), dataset.samples
    folds = pd.factorize(samples["subject"], sort=True)[0] % _FOLDS
    rows = []
    for fold, own in samples.groupby(folds):
        ids, subjects = own["id"].tolist(), own["subject"].to_numpy()
        first, second = np.triu_indices(len(own), 1)
        for same in (True, False):
            candidates = np.flatnonzero((subjects[first] == subjects[second]) == same)
            chosen = random.permutation(candidates)[:_MATCHES_PER_FOLD]
            rows += [(ids[first[pair]], ids[second[pair]], same, str(fold)) for pair in chosen]
    return pair_table(rows)


def _on_lfw(study: Study) -> Result | None:
    try:
        return _reproduced(load_protocol(TABLE), study.roots, study)
    except UnavailableError as error:
        if "lfw" in study.roots:
            raise
        logger.info("drawing the ROC from synthetic heads, as %s", error)
        return None


def _on_heads(study: Study) -> Result:
    root = locate("heads", study.roots)
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        pairs = Path(folder, "pairs.csv")
        drawn_pairs(open_dataset("heads", root)).to_csv(pairs, index=False)
        data = {"heads": OwnData(source=str(root / MANIFEST_FILE), pairs=str(pairs))}
        protocol = figure_protocol("head-pairs").model_copy(update={"data": data})
        return _reproduced(protocol, {}, study)


def _reproduced(protocol: Protocol, roots: Mapping[str, Path], study: Study) -> Result:
    protocol = choose_rows(protocol)
    return reproduce(make_plan(protocol, open_data(protocol, roots), study.models), study.seed)
