"""One row's figures on a benchmark's sets, and their mean."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pifr.errors import InputError
from pifr.metrics.estimates import Estimate
from pifr.metrics.influence import Influence
from pifr.protocol.schema import AVERAGE
from pifr.results.attempts import Unmeasurable
from pifr.results.measures import Metric, require_resolution
from pifr.results.result import Result
from pifr.tasks.scoring import Outcome
from pifr.tasks.set_test import Figure, SetTest


def set_tests(result: Result) -> dict[str, SetTest]:
    return {key: trial for key, trial in result.trials.items() if isinstance(trial, SetTest)}


def tests_for(result: Result, metric: Metric) -> dict[str, str]:
    """For each set that has this kind of figure, the key of the trial that gives it."""
    fitting = [(test.name, key) for key, test in set_tests(result).items() if metric.kind in test.metric_kinds]
    return {name: next(key for own, key in fitting if own == name) for name, _ in fitting}


def figure_of(test: SetTest, outcome: Outcome, metric: Metric) -> Figure:
    require_measurable(test, metric)
    return test.figure(outcome, metric.kind, metric.level)


def require_measurable(test: SetTest, metric: Metric) -> None:
    if metric.kind in ("tar", "open-set"):
        require_resolution(test.impostors, metric, f"impostor scores in {test.name}")


def can_measure(test: SetTest, metric: Metric) -> bool:
    try:
        require_measurable(test, metric)
    except Unmeasurable:
        return False
    return metric.kind in test.metric_kinds


def mean_over_sets(estimates: Sequence[Estimate]) -> Estimate:
    """Sets do not say which people they share, so each set's are taken to be its own."""
    if len(estimates) == 1:
        return estimates[0]
    sizes, parts = [len(estimate.influence.shares) for estimate in estimates], []
    for place, estimate in enumerate(estimates):
        room = sum(sizes[:place]), sum(sizes[place + 1 :])
        error = estimate.threshold and replace(
            estimate.threshold, influence=_padded(estimate.threshold.influence, room)
        )
        parts.append(replace(estimate, influence=_padded(estimate.influence, room), threshold=error))
    return Estimate.mean_of(parts)


def paired_estimates(rows: Sequence[tuple[Result, str]], metric: Metric) -> list[dict[str, Estimate]]:
    """Each row's figures on the sets on which all of them have this one, and their average."""
    parts = [_parts(result, row_id, metric) for result, row_id in rows]
    names = " and ".join(row_id for _, row_id in rows)
    if not (shared := [name for name in parts[0] if all(name in own for own in parts)]):
        raise InputError(f"{names} have no set in common that gives {metric}; name another figure with --metric")
    estimates: list[dict[str, Estimate]] = [{} for _ in rows]
    for name in shared:
        tests, outcomes = zip(*(own[name] for own in parts), strict=True)
        if not _are_one_test(tests, outcomes):
            raise InputError(
                f"{names} were not tested on the same pairs and images of {name}, so they cannot be paired"
            )
        for own, outcome in zip(estimates, outcomes, strict=True):
            own[name] = figure_of(tests[0], outcome, metric).estimate
    return [own | {AVERAGE: mean_over_sets(list(own.values()))} for own in estimates]


def _parts(result: Result, row_id: str, metric: Metric) -> dict[str, tuple[SetTest, Outcome]]:
    tests, outcomes = set_tests(result), result.outcomes[result.row(row_id).id]
    keys = {name: key for name, key in tests_for(result, metric).items() if can_measure(tests[key], metric)}
    return {name: (tests[key], outcomes[key]) for name, key in keys.items() if key in outcomes}


def _are_one_test(tests: Sequence[SetTest], outcomes: Collection[Outcome]) -> bool:
    images = {outcome.facts.get("images") for outcome in outcomes} - {None}
    return len(images) < 2 and all(test is tests[0] or test.roles() == tests[0].roles() for test in tests)


def _padded(influence: Influence, room: tuple[int, int]) -> Influence:
    return replace(influence, by_unit=np.pad(influence.by_unit, room), shares=np.pad(influence.shares, room))
