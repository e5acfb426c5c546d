"""Proposers. Each offers lattices that may hold a chart; none is trusted."""

import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sensorkit.chart.blobs import Blobs, blob_sets
from sensorkit.chart.geometry import fit_homography, is_invertible, rescaling, transform
from sensorkit.chart.reference import COLUMNS, ROWS

NEIGHBOURS = 20
MIN_BLOBS = 6
MAX_LATTICES = 10
ON_NODE_PITCHES = 0.22
_GLOBAL_SETTINGS = threading.Lock()


@dataclass(frozen=True, eq=False)
class Lattice:
    """Maps whole numbers to pixels, with (0, 0) on some patch.

    `nodes` are the (N, 2) whole numbers at which the proposer saw a patch.
    """

    homography: np.ndarray
    nodes: np.ndarray

    def scaled(self, factor: float) -> "Lattice":
        return Lattice(rescaling(factor) @ self.homography, self.nodes)


def from_blobs(camera_rgb: np.ndarray) -> Iterator[Lattice]:
    """Yield the regular arrays of like blobs."""
    for blobs in blob_sets(camera_rgb):
        if len(blobs.sides) < MIN_BLOBS:
            continue
        claimed, grown = np.zeros(len(blobs.sides), bool), 0
        for seed, axes in _seeds(blobs):
            if claimed[seed]:
                continue
            lattice = _grow(blobs, seed, axes)
            if len(lattice.nodes) >= MIN_BLOBS:
                # However far it runs, so that a tiled wall is tried once and not ten times.
                claimed[_on_nodes(blobs, seed, lattice.homography, np.inf)[0]] = True
                yield lattice
            if (grown := grown + 1) == MAX_LATTICES:
                break


def from_corners(corners_px: np.ndarray) -> Iterator[Lattice]:
    """Yield each reading of four points: corner patches' centres, or corners of the card."""
    offsets = corners_px - corners_px.mean(axis=0)
    in_turn = corners_px[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    for margin in (0, 0.5, 0.75, 1):
        for size in ((COLUMNS - 1, ROWS - 1), (ROWS - 1, COLUMNS - 1)):
            homography = fit_homography(square * size + (2 * square - 1) * margin - 1, in_turn)
            if homography is not None:
                yield Lattice(homography, np.empty((0, 2)))


def from_colour_checker_detection(camera_rgb: np.ndarray) -> Iterator[Lattice]:
    """Yield what that package's segmentation finds. It takes seconds to import and run."""
    # It would turn a portrait picture, and resize it without smoothing, unseen by us.
    is_portrait = camera_rgb.shape[0] > camera_rgb.shape[1]
    picture = camera_rgb.swapaxes(0, 1) if is_portrait else camera_rgb
    factor = 1440 / picture.shape[1]
    if picture.shape[0] * factor < 32:
        return
    picture = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    picture = np.clip(picture * 0.18 / (picture.mean(axis=(0, 1)) + 1e-7), 0, 1) ** (1 / 2.2)
    with _GLOBAL_SETTINGS, warnings.catch_warnings(), np.printoptions():  # Its import sets both.
        warnings.simplefilter("ignore")
        from colour_checker_detection import segmenter_default

        rectangles = segmenter_default(picture.astype(np.float32), apply_cctf_encoding=False)
    for rectangle in np.reshape(rectangles, (-1, 4, 2)):
        yield from from_corners((rectangle[:, ::-1] if is_portrait else rectangle) / factor)


def _seeds(blobs: Blobs) -> Iterator[tuple[int, np.ndarray]]:
    """Yield blobs with the two steps to their neighbours, the most regular surroundings first."""
    centres, sides = blobs.centres.astype(np.float32), blobs.sides.astype(np.float32)
    apart = (centres[:, :1] - centres[:, 0]) ** 2 + (centres[:, 1:] - centres[:, 1]) ** 2
    apart[~_alike(sides[:, None], sides)] = np.inf
    np.fill_diagonal(apart, np.inf)
    count = min(NEIGHBOURS, len(sides) - 1)
    near = np.argpartition(apart, count - 1, axis=1)[:, :count]
    offsets = blobs.centres[near] - blobs.centres[:, None]
    # In these units a patch is a unit square, whatever the tilt.
    upright = offsets @ np.linalg.cholesky(np.linalg.inv(12 * blobs.covariances))
    lengths = np.linalg.norm(upright, axis=2) + 1e-9
    is_alike = np.isfinite(np.take_along_axis(apart, near, axis=1))
    reach = np.where(is_alike & (lengths > 0.9) & (lengths < 2.2 + 8 / sides[:, None]), lengths, 99)

    each = np.arange(len(sides))
    first = reach.argmin(axis=1)
    along = np.sum(upright * upright[each, first, None], axis=2)
    sideways = np.where(np.abs(along) < 0.5 * lengths * lengths[each, first, None], reach, 99)
    second = sideways.argmin(axis=1)
    axes = np.stack([offsets[each, first], offsets[each, second]], axis=-1)
    usable = (sideways[each, second] < 99) & (np.abs(np.linalg.det(axes)) > 1)
    each, axes = each[usable], axes[usable]
    nodes = offsets[each] @ np.linalg.inv(axes).swapaxes(1, 2)
    on_node = (np.abs(nodes - nodes.round()) < 0.18) & (np.abs(nodes) < 2.5)
    support = (on_node.all(axis=2) & is_alike[each]).sum(axis=1)
    for index in np.argsort(-support, kind="stable"):
        if support[index] >= 4:
            yield each[index], axes[index]


def _grow(blobs: Blobs, seed: int, axes: np.ndarray) -> Lattice:
    homography = np.vstack([np.column_stack([axes, blobs.centres[seed]]), [0, 0, 1]])
    for reach in (1, 2, 3, COLUMNS - 1):
        members, nodes = _on_nodes(blobs, seed, homography, reach)
        points = np.column_stack([nodes, np.ones(len(nodes))])
        if len(members) >= 8 and np.ptp(nodes, axis=0).min() >= 2:
            fitted = fit_homography(nodes, blobs.centres[members])
        else:
            fitted = np.vstack([np.linalg.lstsq(points, blobs.centres[members])[0].T, [0, 0, 1]])
        if fitted is not None and is_invertible(fitted):
            homography = fitted
    return Lattice(homography, nodes)


def _on_nodes(
    blobs: Blobs, seed: int, homography: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the blobs like the seed that lie on a lattice, and their nodes."""
    alike = np.flatnonzero(_alike(blobs.sides[seed], blobs.sides, 2.2))
    at = transform(np.linalg.inv(homography), blobs.centres[alike])
    on_node = ((np.abs(at - at.round()) < ON_NODE_PITCHES) & (np.abs(at) < reach + 0.5)).all(1)
    return alike[on_node], at[on_node].round()


def _alike(side: np.ndarray, sides: np.ndarray, ratio: float = 1.6) -> np.ndarray:
    # Edges eat a pixel or two from each blob, and more from a bright one.
    return (side < ratio * sides + 1) & (sides < ratio * side + 1)
