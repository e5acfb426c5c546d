"""A workspace that version 1 of each format wrote, which every later release must open."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from sensorkit.files import encode_json
from sensorkit.profile.store import load_profile
from tests.conftest import ROOT

PRESETS = ["best", "compact", "paper"]


@pytest.fixture(autouse=True)
def workspace(cli):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "workspace-v1.zip")


def test_a_measured_profile_opens_whole():
    stored = json.loads(Path("profiles/best.json").read_bytes())

    assert json.loads(encode_json(load_profile(Path(), "best"))) == stored
    assert len(stored["measurements"][-1]["patches_camera_rgb"]) == 24


@pytest.mark.skipif(not shutil.which("cc"), reason="cc is not installed")
@pytest.mark.parametrize("preset", PRESETS)
def test_todays_c_from_stored_weights_agrees_with_the_stored_onnx(cli, preset):
    assert cli("export", "--profile", preset, "--format", "c", "--out", "c").code == 0

    subprocess.run("cc -std=c99 *.c -lm && ./a.out", shell=True, cwd="c", check=True)


def test_a_stored_extractor_builds_a_model(cli):
    outcome = cli("build-model", "--profile", "best", "--extractor", "extractor", "--epochs", 1)

    assert (outcome.code, "0002" in outcome.out) == (0, True)


@pytest.mark.parametrize(
    "file", ["profiles/best.json", "models/best/0001/card.json", "extractor/card.json"]
)
def test_a_newer_version_is_refused_as_such(cli, file):
    Path(file).write_text('{"format_version": 2, "all else": "has changed"}')
    uses_it = (
        ["build-model", "--extractor", "extractor"] if "extractor" in file else ["estimate", "x"]
    )

    assert cli(*uses_it, "--profile", "best", "--json").json["error"]["code"] == "newer_format"
