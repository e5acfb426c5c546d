import json

import colour
import numpy as np
import pytest

from sensorkit.chart import spectra
from sensorkit.chart.matrix import delta_e2000, fit_matrix
from sensorkit.chart.reference import TABLE_PATH, reference_under
from sensorkit.lights import parse_light


def test_delta_e2000_agrees_with_colour_science():
    first, second = np.random.default_rng(0).uniform([0, -90, -90], [100, 90, 90], (2, 2000, 3))
    second[:1000] = first[:1000] + (second[:1000] - 20) / 20
    first[0, 1:] = second[1, 1:] = 0

    expected = colour.difference.delta_E_CIE2000(first, second)

    np.testing.assert_allclose(delta_e2000(first, second), expected, atol=1e-9)


def test_a_planted_matrix_is_recovered_without_the_patches_left_out():
    reference = reference_under(parse_light("A"))
    planted = np.array([[0.9, -0.2, -0.1], [-0.4, 1.3, 0.2], [-0.1, 0.2, 0.7]])
    planted /= (planted @ reference.white_xyz)[1]
    patches = reference.patches_xyz @ planted.T
    patches[[5, 18]] = np.nan

    fitted = fit_matrix(patches, planted @ reference.white_xyz, reference)

    np.testing.assert_allclose(fitted.xyz_to_camera, planted, atol=1e-9)
    assert fitted.delta_e2000 == pytest.approx(np.zeros(22), abs=1e-6)


def test_the_shipped_table_is_what_the_spectra_give():
    shipped, computed = json.loads(TABLE_PATH.read_bytes()), spectra.reference_table()

    assert list(shipped) == list(computed)
    for light, values in computed.items():
        for key, value in values.items():
            np.testing.assert_allclose(shipped[light][key], value, atol=1e-4)


@pytest.mark.parametrize("kelvin", ["1800", "2800", "4500", "6500", "16000"])
def test_any_kelvin_is_interpolated_closely(kelvin):
    light = parse_light(kelvin)
    exact, _ = spectra.responses(
        spectra.reflectances(), spectra.lamp_power(light), spectra.observer()
    )

    np.testing.assert_allclose(reference_under(light).patches_xyz, exact, atol=0.015)
