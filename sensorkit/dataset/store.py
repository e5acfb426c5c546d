"""Open scenes by the name of an imported source, or from a folder."""

import csv
import json
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

from sensorkit.chromaticity import WhitePoint
from sensorkit.dataset.grids import GridReader, fingerprint, to_stored
from sensorkit.dataset.scenes import DatasetInfo, Scenes
from sensorkit.errors import SensorkitError
from sensorkit.progress import Progress, no_progress

BUILTIN = "builtin"


def open_scenes(
    name_or_dir: str | Path, workspace: Path, *, progress: Progress = no_progress
) -> Scenes:
    """Return an imported source, or the scenes of a folder, into which nothing is written."""
    folder = Path(name_or_dir)
    if not (folder / "labels.csv").is_file():
        raise SensorkitError("source_not_found", f"{folder} is no dataset.", "Check the path.")
    described = folder / "dataset.json"
    fields = json.loads(described.read_bytes()) if described.exists() else {}
    rows = list(csv.DictReader((folder / "labels.csv").read_text("utf-8-sig").splitlines()))
    file = tempfile.TemporaryFile()  # noqa: SIM115
    fingerprints = []
    for row in rows:
        stored = to_stored(imagecodecs.png_decode((folder / row["image"]).read_bytes()))
        file.write(stored.data)
        fingerprints.append(fingerprint(stored))
    keys = ("camera", "collection", "licence", "credit", "xyz_to_camera_d65")
    return Scenes(
        info=DatasetInfo(
            name=folder.resolve().name,
            white_points={k: WhitePoint(**v) for k, v in fields.get("white_points", {}).items()},
            **{key: fields.get(key) for key in keys},
        ),
        names=tuple(row["image"] for row in rows),
        illuminants_rgb=np.array([[float(row[key]) for key in "rgb"] for row in rows]),
        fingerprints=np.array(fingerprints, np.uint64),
        read_grids=GridReader(file, np.arange(len(rows))),
    )
