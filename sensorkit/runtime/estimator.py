"""Run the ONNX file that ships, so that what is evaluated is what is exported."""

import os
from pathlib import Path

import numpy as np

from sensorkit.errors import SensorkitError, UsageError
from sensorkit.grid import CLIPPED_SHARE_OF_PEAK, reduce_to_grid

BATCH = 32
UNIT_CORRECTION_RANGE = (0.5, 2.0)


class Estimator:
    """An ONNX model, loaded once."""

    def __init__(self, onnx_path: Path) -> None:
        # A vendor's machine must report nothing to anyone; the variable is read on import.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The tensors are too small to gain from more.
        self._session = onnxruntime.InferenceSession(
            onnx_path.read_bytes(), options, providers=["CPUExecutionProvider"]
        )

    def estimate(
        self, frames: np.ndarray, unit_correction: tuple[float, float] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 3) illuminants with green at 1, and (N,) confidences from 0 to 1.

        Args:
            frames: (N, H, W, 3) linear, black-subtracted camera RGB at any exposure.
            unit_correction: the golden module's R/G and B/G, each divided by this unit's.
        """
        if frames.ndim != 4 or frames.shape[3] != 3 or not frames.size:
            raise SensorkitError(
                "bad_frames",
                f"Frames of shape {frames.shape} are not (N, H, W, 3).",
                "Stack one or more RGB images along a first axis.",
            )
        to_golden = _unit_to_golden(unit_correction or (1.0, 1.0))
        outputs = []
        for start in range(0, len(frames), BATCH):
            grids = reduce_to_grid(frames[start : start + BATCH])
            if unit_correction:
                grids = _corrected(grids, to_golden)
            outputs.append(self._session.run(None, {"camera_rgb": grids}))
        illuminants_rgb, confidence = (np.concatenate(part) for part in zip(*outputs, strict=True))
        return illuminants_rgb / to_golden, confidence


def _corrected(grids: np.ndarray, to_golden: np.ndarray) -> np.ndarray:
    """Return a unit's grids as the golden module's, with the cells that either clips masked."""
    both = np.stack([grids, grids * to_golden])
    both[~np.isfinite(both)] = 0
    peaks = both.max(axis=(2, 3, 4), keepdims=True)
    clipped = (both >= CLIPPED_SHARE_OF_PEAK * peaks).any(axis=(0, 4))[..., None]
    # Lifted clear of the rest, these cells and no others are what the graph takes as clipped.
    return np.where(clipped, 2 * peaks[1], both[1])


def _unit_to_golden(unit_correction: tuple[float, float]) -> np.ndarray:
    low, high = UNIT_CORRECTION_RANGE
    if not all(low <= factor <= high for factor in unit_correction):
        raise UsageError(
            "bad_unit_correction",
            f"A unit correction of {unit_correction} is not between {low} and {high}.",
            "Give the golden module's R/G and B/G, each divided by the unit's, such as 1.02,0.99.",
        )
    return np.array([unit_correction[0], 1, unit_correction[1]], dtype=np.float32)
