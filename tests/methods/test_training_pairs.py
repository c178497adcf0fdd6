import numpy as np
import pytest

from pifr.errors import InputError
from pifr.methods.training_pairs import require_both_kinds, validation_parts


@pytest.mark.parametrize("same", [[], [True, True], [False]])
def test_one_kind_of_pair_is_refused(same):
    with pytest.raises(InputError, match="csml needs both"):
        require_both_kinds(np.array(same, bool), "csml")


def test_folds_stay_whole():
    assert validation_parts(np.arange(6) < 3, np.array(list("abcabc")), 2).tolist() == [0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize("folds", [None, np.full(8, "1")])
@pytest.mark.parametrize("same", [np.arange(8) < 4, np.arange(8) % 2 == 0])
def test_without_folds_every_part_gets_both_kinds_in_any_order(same, folds):
    parts = validation_parts(same, folds, 4)
    assert sorted(parts[same]) == sorted(parts[~same]) == [0, 1, 2, 3]
