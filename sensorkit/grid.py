"""The one way in which a frame of any size becomes the model's 64×64 input."""

from types import ModuleType
from typing import Any

import numpy as np

GRID_PX = 64
MAX_SAMPLES_PER_SIDE = 8
# A hair under 0.98, so that a whole-number pixel never sits on the limit for rounding to decide.
CLIPPED_SHARE_OF_PEAK = 0.979999
# Small enough to vanish beside one good sample; a power of two, so that it cancels exactly.
CLIPPED_WEIGHT = 2.0**-20


def reduce_to_grid(frames: Any, xp: ModuleType = np) -> Any:
    """Return (N, 64, 64, 3) float32 grids for (N, H, W, 3) linear frames, in the same units.

    Each cell is the mean of up to 8×8 evenly spaced pixels, without those within 2% of the
    frame's peak, which may be clipped. A cell with nothing else stays clipped. A smaller frame
    is repeated, and a 64×64 one is unchanged, so reducing twice equals reducing once.

    `xp` is numpy or torch: datasets and the ONNX graph share this definition.
    """
    if xp is np and frames.shape[1:3] == (GRID_PX, GRID_PX):
        return frames.astype(np.float32, copy=False)
    rows, per_cell_y = sample_positions(frames.shape[1], xp)
    columns, per_cell_x = sample_positions(frames.shape[2], xp)
    # With channels apart and each cell's samples far apart, every sum runs over long rows.
    rows, columns = (each.reshape(GRID_PX, -1).T.reshape(-1) for each in (rows, columns))
    if xp is np:
        samples = frames.take(rows, axis=1).take(columns, axis=2).transpose(0, 3, 1, 2)
        samples = np.ascontiguousarray(samples, np.float32)
    else:
        samples = frames[:, rows][:, :, columns].permute(0, 3, 1, 2)
    largest = xp.amax(samples, 1)[:, None]
    limit = CLIPPED_SHARE_OF_PEAK * xp.amax(largest, (1, 2, 3))[:, None, None, None]
    ones = xp.ones_like(largest)
    weights = xp.where(largest < limit, ones, ones * CLIPPED_WEIGHT)

    def sum_cells(values: Any, channels: int) -> Any:
        bands = values.reshape(-1, per_cell_y, GRID_PX * per_cell_x * GRID_PX).sum(1)
        return bands.reshape(-1, per_cell_x, GRID_PX).sum(1).reshape(-1, channels, GRID_PX, GRID_PX)

    return xp.moveaxis(sum_cells(samples * weights, 3) / sum_cells(weights, 1), 1, 3)


def sample_positions(length_px: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """Return the rows, or columns, that are looked at, and how many of them make a cell."""
    per_cell = (length_px + GRID_PX - 1) // GRID_PX
    # Arithmetic in place of min(), which a traced graph would freeze at one size.
    per_cell = per_cell - (per_cell - MAX_SAMPLES_PER_SIDE) * (per_cell > MAX_SAMPLES_PER_SIDE)
    count = per_cell * GRID_PX
    return (2 * xp.arange(count) + 1) * length_px // (2 * count), per_cell
