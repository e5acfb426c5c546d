"""Move a roughly placed chart onto its patches."""

import cv2
import numpy as np

from sensorkit.chart.blobs import edge_strength, log_picture
from sensorkit.chart.geometry import Placement
from sensorkit.chart.reference import COLUMNS, NODES, ROWS

TEXELS = 16  # For each pitch of the straightened chart.
MAX_PASSES = 5
MIN_CENTRES = 10
SETTLED_PITCHES = 0.1
_SHIFTS = np.mgrid[-7:7, -7:7].reshape(2, -1).T


def refine(picture: np.ndarray, placement: Placement) -> Placement:
    """Return the placement that best puts each centre in the middle of a flat area."""
    for _ in range(MAX_PASSES):
        centres_px, trust = _flat_centres(picture, placement)
        if (fitted := _fit_robustly(placement, centres_px, trust)) is None:
            break
        moved, placement = _misses(fitted, placement.centres_px).max(), fitted
        if moved < SETTLED_PITCHES:
            break
    return placement


def _flat_centres(picture: np.ndarray, placement: Placement) -> tuple[np.ndarray, np.ndarray]:
    """Return the (24, 2) middles of the flat areas, and how well each is defined, from 0 to 1."""
    straight = placement.straighten(picture, TEXELS, ((COLUMNS + 1) * TEXELS, (ROWS + 1) * TEXELS))
    edges = edge_strength(log_picture(cv2.GaussianBlur(straight, (0, 0), 0.8))).astype(np.float32)
    # Capped, so that a strong edge pushes no harder than a weak one.
    floor, cap = np.percentile(edges, (25, 65))
    edges = np.clip((edges - floor) / max(cap - floor, 1), 0, 1)
    roughness = cv2.blur(cv2.blur(edges, (9, 9)), (5, 5))

    spots = ((NODES[:, None] + 1) * TEXELS + _SHIFTS).astype(np.intp)
    around = roughness[spots[..., 1], spots[..., 0]]
    depth = around.mean(axis=1) - around.min(axis=1)
    pull = np.exp((around.min(axis=1, keepdims=True) - around) / (0.2 * depth[:, None] + 1e-3))
    shifts = (pull @ _SHIFTS / pull.sum(axis=1, keepdims=True) + 0.5) / TEXELS
    centres_px = placement.to_pixels(NODES + shifts)
    inside = ((centres_px > 0) & (centres_px < picture.shape[1::-1])).all(axis=1)
    # A middle at the edge of the search is the wall behind the chart, or another patch.
    is_sound = inside & (depth > 0.04) & (np.abs(shifts).max(axis=1) < 0.33)
    return centres_px, np.where(is_sound, np.minimum(depth / 0.2, 1), 0)


def _fit_robustly(start: Placement, centres_px: np.ndarray, trust: np.ndarray) -> Placement | None:
    if np.count_nonzero(trust) < MIN_CENTRES:
        return None
    # The bend would follow a few wrong centres, so a plain homography picks the first inliers.
    sound = trust > 0
    inliers = cv2.findHomography(NODES[sound], centres_px[sound], cv2.RANSAC, start.pitch_px / 8)[1]
    agrees, placement = sound.copy(), None
    agrees[sound] = inliers.ravel()
    for _ in range(2):
        fitted = Placement.fit(centres_px, trust * agrees) if agrees.sum() >= MIN_CENTRES else None
        if fitted is None or not fitted.is_plausible:
            break
        placement, agrees = fitted, sound & (_misses(fitted, centres_px) < 0.15)
    return placement


def _misses(placement: Placement, centres_px: np.ndarray) -> np.ndarray:
    """Return the (24,) distances, in pitches, from a placement's centres."""
    apart_px = (centres_px - placement.centres_px)[..., None]
    return np.linalg.norm(np.linalg.solve(placement.axes_px, apart_px), axis=(1, 2))
