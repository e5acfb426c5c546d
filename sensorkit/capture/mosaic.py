"""Colour filter patterns, as arrays that hold the plane of each pixel in one tile."""

from functools import cache

import numpy as np

from sensorkit.capture.layout import CFA_BLOCKS_PX, CFA_NAMES

R, GR, GB, B = range(4)
COLOUR_OF_PLANE = np.array([0, 1, 1, 2])


def planes_of_colours(colours: np.ndarray) -> np.ndarray:
    """Return the planes of a tile of 0 (red), 1 (green) and 2 (blue).

    >>> planes_of_colours(np.array([[2, 1], [1, 0]])).tolist()
    [[3, 2], [1, 0]]
    """
    beside_red = (colours == 0).any(axis=1, keepdims=True) & (colours == 1)
    if not 0 < beside_red.sum() < (colours == 1).sum():
        # X-Trans has red in every row, so its greens are dealt out in turn.
        beside_red = (np.cumsum(colours == 1) % 2 == 1).reshape(colours.shape)
    return np.select([colours == 0, colours == 2, beside_red], [R, B, GR], GB)


@cache
def pattern_named(cfa: str) -> np.ndarray:
    """Return the tile of planes for a name such as `RGGB` or `QUAD_BGGR`."""
    block_px = CFA_BLOCKS_PX[cfa[:-4]]
    bayer = np.array(["RGB".index(letter) for letter in cfa[-4:]]).reshape(2, 2)
    return planes_of_colours(bayer.repeat(block_px, axis=0).repeat(block_px, axis=1))


def name_of_pattern(pattern: np.ndarray) -> str | None:
    return next((name for name in CFA_NAMES if np.array_equal(pattern_named(name), pattern)), None)


def tile_at(tile: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return what a repeating (h, w, ...) tile holds at these rows and columns."""
    return tile.take(columns % tile.shape[1], axis=1).take(rows % tile.shape[0], axis=0)
