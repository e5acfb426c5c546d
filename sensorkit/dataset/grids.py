"""Scenes at rest: 64×64 grids of 16-bit values, one after another in a file."""

import hashlib
import threading
import weakref
from typing import IO

import numpy as np

from sensorkit.errors import SensorkitError
from sensorkit.grid import GRID_PX, reduce_to_grid

GRID_SHAPE = (GRID_PX, GRID_PX, 3)
STORED = np.dtype("<u2")
FULL_SCALE = 65535
GRID_BYTES = GRID_PX * GRID_PX * 3 * STORED.itemsize


def to_stored(camera_rgb: np.ndarray) -> np.ndarray:
    """Return the (64, 64, 3) stored grid of a non-negative (H, W, 3) frame in any units."""
    if camera_rgb.shape == GRID_SHAPE and camera_rgb.dtype == np.uint16:
        return np.ascontiguousarray(camera_rgb, STORED)  # Reducing would not change it.
    return to_full_scale(reduce_to_grid(camera_rgb[None])[0])


def to_full_scale(camera_rgb: np.ndarray) -> np.ndarray:
    """Return a non-negative image as 16-bit values, the largest at full scale."""
    return np.rint(camera_rgb / (float(camera_rgb.max()) or 1) * FULL_SCALE).astype(
        STORED, order="C"
    )


def fingerprint(stored: bytes | memoryview) -> int:
    """Return a 64-bit hash of a stored grid. Model cards keep these, so it must never change."""
    return int.from_bytes(hashlib.sha256(stored).digest()[:8], "little")


class GridReader:
    """Reads grids from an open file, which it closes when it is no longer used.

    The file is read and not mapped, since mapped pages count against the process's memory.
    Each grid is checked against its fingerprint, so a cache that lost data is never believed.
    """

    def __init__(self, file: IO[bytes], rows: np.ndarray, fingerprints: np.ndarray) -> None:
        """`rows` gives the place in the file of each scene."""
        self._file, self._rows, self._fingerprints = file, rows, fingerprints
        self._lock = threading.Lock()
        weakref.finalize(self, file.close)

    def __call__(self, indices: np.ndarray) -> np.ndarray:
        rows, expected = self._rows[indices].tolist(), self._fingerprints[indices].tolist()
        grids = np.empty((len(rows), *GRID_SHAPE), np.float32)
        for grid, row, its_fingerprint in zip(grids, rows, expected, strict=True):
            with self._lock:
                stored = read_stored(self._file, row, its_fingerprint)
            if stored is None:
                raise damaged_source(self._file.name)
            np.divide(stored, np.float32(stored.max()), out=grid)
        return grids


def read_stored(file: IO[bytes], row: int, expected_fingerprint: int) -> np.ndarray | None:
    """Return the grid at a row of a file, or None if it is not the one that was written."""
    file.seek(row * GRID_BYTES)
    data = file.read(GRID_BYTES)
    if fingerprint(data) != expected_fingerprint:
        return None
    return np.frombuffer(data, STORED).reshape(GRID_SHAPE)


def damaged_source(path: object) -> SensorkitError:
    return SensorkitError(
        "source_damaged",
        f"{path} is missing, or has changed since it was imported.",
        "Run `sensorkit source add` on the source's folder again; it reads only what was lost.",
    )
