"""Where a chart lies in a picture: a homography, and what a lens bends beyond it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from sensorkit.chart.reference import CORNER_PATCHES, NODES

_CENTRE = NODES.mean(axis=0)
_BEND_TERMS = 10
_BEND_STIFFNESS = 0.15
_OUTLINE = NODES[CORNER_PATCHES] + np.sign(NODES[CORNER_PATCHES] - _CENTRE) * 0.85


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (..., 2) points through a homography; one on the horizon goes far away."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    depth = mapped[..., 2:]
    return mapped[..., :2] / np.where(np.abs(depth) < 1e-9, 1e-9, depth)


def read_at(picture: np.ndarray, at_px: np.ndarray) -> np.ndarray:
    """Return a picture's values at (h, w, 2) points, with its edges held."""
    at_px = np.clip(at_px, -1, 30_000).astype(np.float32)
    return cv2.remap(picture, at_px, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def fit_homography(source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """Return the least-squares homography, or None if the points do not fix one."""
    homography = cv2.findHomography(source, target)[0] if len(source) >= 4 else None
    return homography if homography is not None and is_invertible(homography) else None


def is_invertible(homography: np.ndarray) -> bool:
    return bool(np.isfinite(homography).all() and np.linalg.cond(homography) < 1e10)


def rescaling(factor: float) -> np.ndarray:
    """Return the homography into a picture `factor` times as large; pixel centres are whole."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Placement:
    """Maps the chart, in pitches with dark skin's centre at (0, 0), to pixels.

    `bend` is a cubic shift on the chart, applied before the homography.
    """

    homography: np.ndarray
    bend: np.ndarray = field(default_factory=lambda: np.zeros((_BEND_TERMS, 2)))

    @classmethod
    def fit(cls, centres_px: np.ndarray, weights: np.ndarray) -> Self | None:
        """Return the placement through (24, 2) centres, ignoring those of weight 0."""
        homography = fit_homography(NODES[weights > 0], centres_px[weights > 0])
        if homography is None:
            return None
        shifts = transform(np.linalg.inv(homography), centres_px) - NODES
        terms = _cubic_terms(NODES)
        weighted = terms.T * weights
        normal = weighted @ terms + _BEND_STIFFNESS * np.eye(_BEND_TERMS)
        return cls(homography, np.linalg.solve(normal, weighted @ shifts))

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return transform(self.homography, points + _cubic_terms(points) @ self.bend)

    def straighten(
        self, picture: np.ndarray, pitch_px: int, size_px: tuple[int, int]
    ) -> np.ndarray:
        """Return the chart square-on, in the middle of a picture of this width and height."""
        # The mapping is smooth, so a coarse one is enlarged.
        step = pitch_px // 4
        across, down = ((np.arange(side // step) + 0.5) * step - side / 2 for side in size_px)
        on_chart = np.dstack(np.meshgrid(across, down)) / pitch_px + _CENTRE
        at_px = cv2.resize(self.to_pixels(on_chart).astype(np.float32), size_px)
        return read_at(picture, at_px)

    def scaled(self, factor: float) -> "Placement":
        return Placement(rescaling(factor) @ self.homography, self.bend)

    @cached_property
    def centres_px(self) -> np.ndarray:
        return self.to_pixels(NODES)

    @property
    def outline_px(self) -> np.ndarray:
        """(4, 2) corners of the card, from dark skin's round by bluish green's."""
        return self.to_pixels(_OUTLINE)

    @cached_property
    def axes_px(self) -> np.ndarray:
        """(24, 2, 2) matrices whose columns are one pitch across and down at each patch."""
        ends = self.to_pixels(NODES[:, None] + [(0.5, 0), (0, 0.5), (-0.5, 0), (0, -0.5)])
        return (ends[:, :2] - ends[:, 2:]).swapaxes(1, 2)

    @cached_property
    def pitch_px(self) -> float:
        """A typical patch's pitch in its most foreshortened direction."""
        return float(np.median(np.linalg.svd(self.axes_px, compute_uv=False)[:, 1]))

    @property
    def is_plausible(self) -> bool:
        """Whether the chart is neither folded, nor edge-on, nor across the horizon."""
        areas = np.linalg.det(self.axes_px)
        areas = areas * np.sign(areas[0])
        return bool(areas.min() > max(1, areas.max() / 30) and self.pitch_px**2 > areas.mean() / 6)


def _cubic_terms(points: np.ndarray) -> np.ndarray:
    x, y = ((points[..., axis] - _CENTRE[axis]) / _CENTRE[0] for axis in (0, 1))
    xx, yy = x * x, y * y
    return np.stack([np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y], axis=-1)
