"""Placing the threshold for unknown people, from the best impostor scores of held-out images."""

import math
from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.metrics.estimates import lower_bound
from pifr.metrics.influence import Influence, Units


class Threshold(NamedTuple):
    """With 95% confidence, at most the share `false_alarms` of strangers' images score above `score`."""

    score: float
    false_alarms: float


def stranger_threshold(best: Floats, owners: Ints, enrolled: int, false_alarms: float) -> Threshold:
    """The lowest score that at most this share of strangers are expected to pass.

    A few people cannot show so low a rate. Half that share of their images then pass, so that no odd one decides.

    `best` is each held-out image's best score against the subjects other than its own. `owners` number its subject,
    and the first `enrolled` numbers are the gallery's.
    """
    images = np.bincount(owners)
    people = np.count_nonzero(images)
    weights = 1 / (images[owners] * people)
    insiders = float(weights @ (owners < enrolled))
    # An enrolled person meets one subject fewer than a stranger does.
    shortfall = 1 + insiders / max(enrolled - 1, 1)
    # The next stranger may pass where nobody has yet. Two enrolled people who look alike are one finding, seen twice.
    unseen = 1 + insiders
    allowed = (false_alarms * (people + 1) - unseen) / (people * shortfall)
    order = np.argsort(-best)
    middles = weights[order].cumsum() - weights[order] / 2
    place = int(np.searchsorted(middles, max(allowed, false_alarms / 2)))
    score = float(best[order[min(place, len(best) - 1)]])
    rejected = best < score
    share = max(1 - shortfall * (1 - weights @ rejected), 0)
    influence = Influence.of_mean(rejected, Units(owners, None, len(images)), weights) * math.sqrt(unseen)
    return Threshold(score, 1 - lower_bound(share, influence, unseen, 0.05))
