"""Scenes at rest: 64×64 grids of 16-bit values, one after another in a file."""

import hashlib
import threading
import weakref
from typing import IO

import numpy as np

from sensorkit.grid import GRID_PX, reduce_to_grid

GRID_SHAPE = (GRID_PX, GRID_PX, 3)
STORED = np.dtype("<u2")
FULL_SCALE = 65535
GRID_BYTES = GRID_PX * GRID_PX * 3 * STORED.itemsize


def to_stored(camera_rgb: np.ndarray) -> np.ndarray:
    """Return the (64, 64, 3) stored grid of a non-negative (H, W, 3) frame in any units."""
    if camera_rgb.shape == GRID_SHAPE and camera_rgb.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(camera_rgb, STORED)  # Reducing would not change it.
    return to_full_scale(reduce_to_grid(camera_rgb[None])[0])


def to_full_scale(camera_rgb: np.ndarray) -> np.ndarray:
    """Return a non-negative image as 16-bit values, the largest at full scale."""
    return np.rint(camera_rgb * (FULL_SCALE / (float(camera_rgb.max()) or 1))).astype(STORED)


def fingerprint(stored: np.ndarray) -> int:
    """Return a 64-bit hash of a stored grid. Model cards keep these, so it must never change."""
    return int.from_bytes(hashlib.sha256(stored.data).digest()[:8], "little")


class GridReader:
    """Reads grids from an open file, which it closes when it is no longer used.

    The file is read and not mapped, since mapped pages count against the process's memory.
    """

    def __init__(self, file: IO[bytes], rows: np.ndarray) -> None:
        """`rows` gives the place in the file of each scene."""
        self._file, self._rows, self._lock = file, rows, threading.Lock()
        weakref.finalize(self, file.close)

    def __call__(self, indices: np.ndarray) -> np.ndarray:
        rows = self._rows[indices]
        grids = np.empty((len(rows), *GRID_SHAPE), np.float32)
        with self._lock:
            for grid, row in zip(grids, rows.tolist(), strict=True):
                self._file.seek(row * GRID_BYTES)
                stored = np.frombuffer(self._file.read(GRID_BYTES), STORED).reshape(GRID_SHAPE)
                np.divide(stored, np.float32(stored.max()), out=grid)
        return grids
