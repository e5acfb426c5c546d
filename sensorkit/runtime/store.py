"""Models in a workspace: `models/PROFILE/0001/`, numbered in order and never rewritten."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sensorkit.errors import SensorkitError
from sensorkit.files import encode_json, file_sha256, new_folder, read_json, write_atomic, writing
from sensorkit.profile.schema import Profile
from sensorkit.runtime.card import FORMAT_VERSION, Card, MeasurementRecord

CARD = "card.json"
ONNX = "model.onnx"
WEIGHTS = "weights.npz"
SEEN = "seen.npz"


@dataclass(frozen=True)
class Model:
    """A model folder whose files match the hashes on its card."""

    folder: Path
    card: Card

    @property
    def onnx_path(self) -> Path:
        return self.folder / ONNX

    def weights(self) -> dict[str, np.ndarray]:
        """Return the torch model's state, by name."""
        return self._arrays(WEIGHTS)

    def seen_fingerprints(self) -> np.ndarray:
        """Return the fingerprints of every scene that the model learned from."""
        return self._arrays(SEEN)["fingerprints"]

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self.folder / name, allow_pickle=False) as arrays:
            return dict(arrays)


def encode_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    """Return the bytes of an .npz file."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def save_model(workspace: Path, card: Card, files: Mapping[str, bytes]) -> Model:
    """Store a model as its profile's latest."""
    from filelock import FileLock  # Slow to import, and readers never need it.

    parent = workspace / "models" / card.profile
    with writing(parent), FileLock(parent / ".models.lock"):
        last = max(
            (int(folder.name) for folder in model_folders(workspace, card.profile)), default=0
        )
        folder = parent / f"{last + 1:04d}"
        with new_folder(folder) as scratch:
            for name, data in {**files, CARD: encode_json(card)}.items():
                write_atomic(scratch / name, data)
    return Model(folder, card)


def model_folders(workspace: Path, profile_name: str) -> list[Path]:
    """Return the folders of a profile's models, oldest first."""
    folders = (workspace / "models" / profile_name).glob("*")
    return sorted((each for each in folders if each.name.isdecimal()), key=lambda f: int(f.name))


def read_model(folder: Path) -> Model:
    """Return the model in a folder, refusing one whose files were changed."""
    card = read_json(folder / CARD, Card, kind="model_card", newest_version=FORMAT_VERSION)
    for name in (ONNX, WEIGHTS, SEEN):
        path = folder / name
        if not path.is_file() or file_sha256(path) != card.files_sha256.get(name):
            raise SensorkitError(
                "model_damaged",
                f"{path} is missing or does not match the hash on the model's card.",
                f"Restore it, or run: sensorkit build-model --profile {card.profile}",
            )
    return Model(folder, card)


def load_model(workspace: Path, profile: Profile) -> Model:
    """Return a profile's latest model, if it was built from the current measurement."""
    remedy = f"Run: sensorkit build-model --profile {profile.name}"
    folders = model_folders(workspace, profile.name)
    if not folders:
        raise SensorkitError("model_missing", f"Profile {profile.name!r} has no model.", remedy)
    model = read_model(folders[-1])
    built, now = model.card.measurement, MeasurementRecord.current(profile)
    if built != now:
        raise SensorkitError(
            "model_stale",
            f"The D65 measurement of {profile.name!r} has changed since its model was built: "
            f"the model has that of {built.recorded_at} ({built.white_point}), "
            f"the profile that of {now.recorded_at} ({now.white_point}).",
            remedy,
        )
    return model
