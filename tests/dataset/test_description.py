import pytest

from sensorkit.chromaticity import WhitePoint
from sensorkit.dataset.description import read_description
from sensorkit.errors import SensorkitError


def read(tmp_path, text):
    (tmp_path / "dataset.json").write_bytes(text.encode())
    return read_description(tmp_path / "dataset.json", "x")


@pytest.mark.parametrize(
    "text",
    [
        '{"black_level": 64, "white_points": {"D65": {"r_over_g": 0.5, "b_over_g": 0.7}}}',
        '\ufeff{"Black Level": "64",\r\n"WhitePoints": {"d65": {"B/G": "0.7", "R/G": 0.5}}}',
        '{"blackLevel": [64], "white_points": {"D65": [0.5, 0.7]}, "notes": "mine"}',
        '{"black": 64.0, "white-points": {"D65": [1, 2, 1.4]}, "camera": null}',
        '{"black_level": 64, "white_points": {"D65": {"R": 1, "G": 2, "B": 1.4}}}',
    ],
)
def test_descriptions_as_people_type_them_read_alike(tmp_path, text):
    description = read(tmp_path, text)

    assert description.info.white_points == {"D65": WhitePoint(0.5, 0.7)}
    assert description.layout.black_dn == (64,)


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ('{"blak_level": 64}', "bad_dataset", "'black_level' is"),
        ('{"black_level": 64, "Black": 0}', "bad_dataset", "given twice"),
        ('{"black_level": -1}', "bad_dataset", "0 or more"),
        ('{"white_points": {"D65": {"r_gain": 2, "b_gain": 1.4}}}', "bad_dataset", "r_gain"),
        ('{"white_points": {"D65": [0, 0.7]}}', "bad_dataset", "under D65"),
        ('{"white_points": {"F11": [1, 1], "TL84": [1, 2]}}', "bad_dataset", "two white points"),
        ('{"xyz_to_camera_d65": [1, 2, 3]}', "bad_dataset", "xyz_to_camera_d65"),
        ("[]", "bad_dataset", "array"),
        ('{"format_version": 2}', "newer_format", "version 2"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(tmp_path, text, code, cause):
    with pytest.raises(SensorkitError, match=cause) as refusal:
        read(tmp_path, text)

    assert refusal.value.code == code


def test_an_unknown_light_is_named_and_not_used(tmp_path):
    description = read(tmp_path, '{"white_points": {"LED": [0.6, 0.5]}}')

    assert description.info.white_points == {}
    assert "'LED'" in description.warnings[0]
