import os
import subprocess
import sys

import pytest
import typer

from sensorkit.cli.app import app

ASCII = {"PYTHONIOENCODING": "ascii"}


def command_lines(command=None, words=()):
    command = command or typer.main.get_command(app)
    yield words
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, (*words, name))


def python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)


@pytest.mark.parametrize("words", list(command_lines()), ids=" ".join)
def test_every_help_has_an_example_and_fits_80_columns(cli, words):
    outcome = cli(*words, "--help")

    assert outcome.code == 0
    assert " ".join(["Example: sensorkit", *words]) in " ".join(outcome.out.split())
    assert max(map(len, outcome.out.splitlines())) <= 80


def test_wrong_usage_is_exit_2_with_a_json_error(cli):
    outcome = cli("build-model", "--profil", "x", "--json")

    assert (outcome.code, sorted(outcome.json["error"])) == (2, ["cause", "code", "remedy"])
    assert "--profile" in outcome.json["error"]["cause"]


def test_shared_options_work_before_the_command(cli, tmp_path):
    outcome = cli("--workspace", "a b", "--json", "profile", "create", "s", "--white", "0.5,0.6")

    assert outcome.json["profile"] == "s"
    assert (tmp_path / "a b" / "profiles" / "s.json").exists()


def test_help_loads_nothing_heavy():
    script = "import sys, sensorkit.cli.app; print('numpy' in sys.modules)"

    assert python(script).stdout == "False\n"


def test_only_training_loads_torch(built_workspace, tmp_path):
    workspace = str(built_workspace)
    script = f"""
import importlib, pkgutil, sys
sys.modules["torch"] = None
import sensorkit.api
for module in pkgutil.iter_modules(sensorkit.api.__path__):
    importlib.import_module("sensorkit.api." + module.name)
from sensorkit.cli.app import run
assert run(["export", "--profile", "best", "--out", "b", "--workspace", {workspace!r}]) == 0
assert run(["verify", "b"]) == 0
"""
    done = python(script, cwd=tmp_path)

    assert done.returncode == 0, done.stderr


def test_a_missing_libgl_names_its_package(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    script = "from sensorkit.cli.app import run; raise SystemExit(run(['demo']))"

    done = python(script, cwd=tmp_path)

    assert (done.returncode, "apt-get install libgl1" in done.stderr) == (3, True)


def test_a_pipe_gets_no_escapes_and_survives_a_narrow_encoding(cli, tmp_path):
    cli("profile", "create", "传感器", "--white", "0.5,0.6")
    command = [sys.executable, "-m", "sensorkit", "profile", "list"]

    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ASCII)

    assert (done.returncode, "R/G 0.5000" in done.stdout, "\x1b" in done.stdout) == (0, True, False)
