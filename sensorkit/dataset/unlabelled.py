"""Scenes of a sensor whose lights nobody measured."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sensorkit.capture.layout import NO_LAYOUT, Layout
from sensorkit.dataset.grids import fingerprint
from sensorkit.dataset.listing import captures_among, list_files
from sensorkit.dataset.pixels import Reading, read_scene
from sensorkit.errors import SensorkitError
from sensorkit.progress import Progress

MIN_SCENES = 20
MAX_SCENES = 300  # More add nothing, since a model keeps only a few dozen lights.


@dataclass(frozen=True)
class Unlabelled:
    """(N, 64, 64, 3) float32 grids, their (N,) fingerprints, and what was left out."""

    grids: np.ndarray
    fingerprints: np.ndarray
    warnings: tuple[str, ...]


def read_unlabelled(folder: Path, remembered: Layout | None, progress: Progress) -> Unlabelled:
    """Return the captures in a folder, or an even sample of them."""
    names = captures_among(list_files(folder)) if folder.is_dir() else []
    names = names[:: 1 + (len(names) - 1) // MAX_SCENES] if names else names
    reading, stored, warnings = Reading(layout=NO_LAYOUT, remembered=remembered), [], []
    for done, name in enumerate(names, 1):
        try:
            stored.append(read_scene(str(folder / name), reading).stored)
        except SensorkitError as error:
            warnings.append(f"Left out: {error.cause}")
        progress("Reading unlabelled scenes", done, len(names))
    if len(stored) < MIN_SCENES:
        raise SensorkitError(
            "too_few_scenes",
            " ".join([f"{folder} holds {len(stored)} usable captures.", *warnings[:1]]),
            f"Give a folder of {MIN_SCENES} or more raw captures of varied scenes.",
        )
    fingerprints = np.array([fingerprint(grid.data) for grid in stored], np.uint64)
    return Unlabelled(np.array(stored, np.float32), fingerprints, tuple(warnings))
