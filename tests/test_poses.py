import pytest

from pifr.errors import InputError
from pifr.poses import canonical_pose, frontal_pose, natural_order, pose_angles


@pytest.mark.parametrize(
    ("spellings", "pose"),
    [
        (["+15", "15.0", " 15,0 ", "015", "15°", "1.500e+01"], "15"),
        (["-0", "0.0"], "0"),
        (["\N{EN DASH}15", "\N{MINUS SIGN}15"], "-15"),
        (["nan"], "nan"),
        (["1e+999"], "1e+999"),
        (["12345678901"], "12345678901"),
    ],
)
def test_one_pose_has_one_spelling(spellings, pose):
    assert set(map(canonical_pose, spellings)) == {pose}


def test_poses_order_by_number():
    assert natural_order(["cam10", "15", "-5", "cam2", "-30", "100"]) == ["-30", "-5", "15", "100", "cam2", "cam10"]


@pytest.mark.parametrize(
    ("poses", "frontal"), [(["-30", "5", "40"], "5"), (["cam1", "Frontal"], "Frontal"), (["b", "a"], "a")]
)
def test_the_frontal_pose(poses, frontal):
    assert frontal_pose(poses) == frontal


def test_a_method_that_needs_angles_says_so():
    with pytest.raises(InputError, match="dpfd needs poses in degrees, not 'left'"):
        pose_angles(["0", "left"], "dpfd")
