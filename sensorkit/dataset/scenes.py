"""Labelled scenes as the rest of sensorkit sees them, whatever files they came from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sensorkit.chromaticity import WhitePoint


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """Where scenes came from. `white_points` is keyed by the names in `sensorkit.lights`."""

    name: str
    camera: str | None = None
    collection: str | None = None
    licence: str | None = None
    credit: str | None = None
    white_points: dict[str, WhitePoint] = field(default_factory=dict)
    xyz_to_camera_d65: tuple[tuple[float, float, float], ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Scenes:
    """N labelled scenes, read on demand so that memory does not grow with N.

    Attributes:
        illuminants_rgb: (N, 3) positive camera RGB.
        fingerprints: (N,) uint64 hashes of each scene's pixels.
        read_grids: (K,) indices to (K, 64, 64, 3) float32 camera RGB, each peaking at 1.
        warnings: what was left out, and why.
    """

    info: DatasetInfo
    names: tuple[str, ...]
    illuminants_rgb: np.ndarray
    fingerprints: np.ndarray
    read_grids: Callable[[np.ndarray], np.ndarray]
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)
