import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from sensorkit.cli.app import run


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty workspace."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def real_data():
    """The folder of real captures, datasets and spectra, which is not part of the project."""
    folder = os.environ.get("SENSORKIT_DATA")
    if not folder:
        pytest.skip("SENSORKIT_DATA is not set")
    return Path(folder).resolve()
