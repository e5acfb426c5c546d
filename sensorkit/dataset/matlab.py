"""Read a MATLAB file in a process of its own, since a damaged one can crash SciPy outright."""

import json
import subprocess
import sys
from typing import Any

TIMEOUT_S = 60
_SCRIPT = """
import io, json, sys, numpy, scipy.io
mat = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()), squeeze_me=True)
json.dump({name: numpy.ravel(mat[name]).tolist() for name in sys.argv[1:]}, sys.stdout)
"""


def read_variables(data: bytes, names: tuple[str, ...]) -> dict[str, list[Any]]:
    """Return some variables of a .mat file as flat lists, by rows; raise ValueError if it fails."""
    # -P keeps the current folder, which may be a download, off the import path.
    command = [sys.executable, "-P", "-c", _SCRIPT, *names]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise ValueError(f"it was not read in {TIMEOUT_S} s") from error
    if child.returncode:
        lines = child.stderr.decode(errors="replace").splitlines()
        raise ValueError(lines[-1].replace("KeyError:", "it lacks") if lines else "it is damaged")
    return json.loads(child.stdout)
