import numpy as np
import pytest

from sensorkit.chromaticity import WhitePoint, angular_error_deg
from sensorkit.errors import SensorkitError


@pytest.mark.parametrize(
    ("first", "second", "expected_deg"),
    [([2, 3, 5], [4, 6, 10], 0), ([0, 0, 1], [0, 3, 3], 45), ([1, 0, 1], [1, 1, 0], 60)],
)
def test_angles_match_geometry(first, second, expected_deg):
    assert angular_error_deg(first, second) == pytest.approx(expected_deg, abs=1e-9)


def test_tiny_angles_keep_their_precision():
    assert angular_error_deg([1, 1e-9, 0], [1, 0, 0]) == pytest.approx(np.degrees(1e-9))


@pytest.mark.parametrize("rgb", [[0, 1, 1], [1, 0, 1], [1, 1, -1], [np.nan, 1, 1]])
def test_impossible_white_points_are_refused(rgb):
    with pytest.raises(SensorkitError, match="no white point"):
        WhitePoint.from_rgb(rgb)
