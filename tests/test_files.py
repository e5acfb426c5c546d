import errno
import json
import os

import pytest

from sensorkit.errors import SensorkitError
from sensorkit.files import check_name, encode_json, write_atomic, write_folder


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), SensorkitError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_what_was_there(tmp_path, monkeypatch, failure, raised):
    write_atomic(tmp_path / "file", b"old")

    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        write_atomic(tmp_path / "file", b"new")
    with pytest.raises(raised):
        write_folder(tmp_path / "folder", {"a": b"new"})

    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_a_folder_with_files_is_never_replaced(tmp_path):
    (tmp_path / "mine").write_text("precious")

    with pytest.raises(SensorkitError, match="not empty"):
        write_folder(tmp_path, {"mine": b""})

    assert (tmp_path / "mine").read_text() == "precious"


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", "a\\b", ".hid", "a\n", "NUL", "x" * 121])
def test_names_that_are_not_plain_file_names_are_refused(name):
    with pytest.raises(SensorkitError, match="cannot be the name"):
        check_name(name, kind="profile")


@pytest.mark.parametrize("name", ["a", "imx586", "Kamera groß 2.1", "传感器", "कैमरा", "cam (v2)"])
def test_ordinary_names_are_kept(name):
    assert check_name(name, kind="profile") == name


def test_json_keeps_text_that_looks_like_a_list_of_numbers():
    value = {"text": "[\n 1,\n 2\n]", "rows": [[1.5, -2e-9], [3, 4]]}

    assert json.loads(encode_json(value)) == value
    assert b"[3, 4]" in encode_json(value)
