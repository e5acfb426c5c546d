"""Flat, compact areas of a picture: what a chart's patches look like at any pose."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

LOG_STEPS = 36  # Grey levels for each factor of e.
# Contrasts across three pixels, as log ratios. Soft or flared charts need the low ones, and
# noisy or printed ones the high.
EDGE_CONTRASTS = 0.2, 0.1, 0.38, 0.05
MAX_BLOBS = 1200
MIN_AREA_PX = 5


@dataclass(frozen=True)
class Blobs:
    """(N, 2) centres, (N,) square roots of areas, and (N, 2, 2) covariances, in pixels."""

    centres: np.ndarray
    sides: np.ndarray
    covariances: np.ndarray


def log_picture(camera_rgb: np.ndarray) -> np.ndarray:
    """Return an 8-bit picture in which a contrast looks the same at any exposure and cast."""
    # The floor hides noise in the shadows. It rises where a lit chart stands in a dark room.
    means = np.array(cv2.mean(camera_rgb)[:3]) + 1e-7
    floors = np.maximum(
        means / 25, camera_rgb.max() * means / means.max() / np.exp(255 / LOG_STEPS)
    )
    lifted = cv2.transform(camera_rgb, np.column_stack([np.diag(1 / floors), np.ones(3)]))
    return cv2.convertScaleAbs(cv2.log(lifted), alpha=LOG_STEPS)


def edge_strength(picture: np.ndarray) -> np.ndarray:
    """Return the largest change, in any channel, across each pixel of a `log_picture`."""
    red, green, blue = cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, None))
    return cv2.max(cv2.max(red, green), blue)


def blob_sets(camera_rgb: np.ndarray) -> Iterator[Blobs]:
    """Yield the blobs at each contrast."""
    edges = edge_strength(cv2.medianBlur(log_picture(camera_rgb), 3))
    for contrast in EDGE_CONTRASTS:
        yield _blobs((edges <= round(contrast * LOG_STEPS)).view(np.uint8))


def _blobs(flat: np.ndarray) -> Blobs:
    _, labels, stats, centres = cv2.connectedComponentsWithStats(flat, connectivity=4)
    width, height, area = stats[:, 2:].T.astype(np.float64)
    compact = (area > 0.3 * width * height) & (width < 4 * height) & (height < 4 * width)
    wanted = compact & (area >= MIN_AREA_PX) & (area < flat.size / 16)
    wanted[0] = False
    kept = np.flatnonzero(wanted)
    kept = kept[np.argsort(-area[kept], kind="stable")[: 3 * MAX_BLOBS]]
    covariances = np.empty((len(kept), 2, 2))
    for index, (label, (x, y, across, down, size)) in enumerate(
        zip(kept.tolist(), stats[kept].tolist(), strict=True)
    ):
        moments = cv2.moments((labels[y : y + down, x : x + across] == label).view(np.uint8))
        xx, xy, yy = (moments[name] / size for name in ("mu20", "mu11", "mu02"))
        covariances[index] = (xx + 1 / 12, xy), (xy, yy + 1 / 12)  # A pixel's own spread.
    # Any parallelogram has this ratio at 1; ragged and hollow shapes fall below.
    solid = area[kept] / (12 * np.sqrt(np.linalg.det(covariances))) > 0.78
    kept, covariances = kept[solid][:MAX_BLOBS], covariances[solid][:MAX_BLOBS]
    return Blobs(centres[kept], np.sqrt(area[kept]), covariances)
