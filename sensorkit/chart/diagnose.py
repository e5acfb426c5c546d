"""What a frame shows with no chart to go by: its exposure, and whether its mosaic is as stated."""

import cv2
import numpy as np

from sensorkit.capture.frame import CLIPPED_LEVEL, Frame
from sensorkit.capture.layout import BAYER_ORDERS, CFA_BLOCKS_PX
from sensorkit.capture.mosaic import COLOUR_OF_PLANE, pattern_named, tile_at
from sensorkit.chart.refusals import refusal

DARK_LEVEL = 0.01
MOSTLY_CLIPPED = 0.5
_PERIOD_PX = 24  # Every named pattern repeats within this.
_MAX_PERIODS = 24


def require_stated_mosaic(frame: Frame) -> None:
    """Refuse a mosaic whose greens, or whose blocks of one colour, lie where another's would.

    Red and blue can change places unseen here; the chart's colours show that.
    """
    counts = frame.height_px // _PERIOD_PX, frame.width_px // _PERIOD_PX
    if frame.pattern is None or frame.cfa is None or min(counts) < 4:
        return
    rows, columns = (
        (np.arange(0, count, -(-count // _MAX_PERIODS))[:, None] * _PERIOD_PX + range(_PERIOD_PX))
        for count in counts
    )
    levels = frame.levels_at(rows.ravel(), columns.ravel())
    phases = levels.reshape(len(rows), _PERIOD_PX, len(columns), _PERIOD_PX)
    with np.errstate(all="ignore"):
        means = phases.mean(axis=0).mean(axis=1)
    signal = float(np.mean(means))
    if not DARK_LEVEL / 10 < signal < np.inf:
        return
    lines = np.arange(_PERIOD_PX)

    def misfit(cfa: str) -> float:
        colours = tile_at(COLOUR_OF_PLANE[pattern_named(cfa)], lines, lines).ravel()
        colour_means = np.bincount(colours, means.ravel()) / np.bincount(colours)
        return float(np.std(means.ravel() - colour_means[colours]) / signal)

    # RGGB fits as BGGR does, and GRBG as GBRG.
    pairs = [(p + BAYER_ORDERS[i], p + BAYER_ORDERS[i + 1]) for p in CFA_BLOCKS_PX for i in (0, 2)]
    best, stated = min(pairs, key=lambda pair: misfit(pair[0])), misfit(frame.cfa)
    if stated > 0.05 and misfit(best[0]) < 0.6 * stated:
        raise refusal(
            "wrong_cfa",
            f"The mosaic is stated as {frame.cfa}, but its pixels lie as in {' or '.join(best)}.",
            f"Give --cfa {best[0]} or --cfa {best[1]}; the chart will show which is right.",
        )


def require_something_to_see(frame: Frame, preview: np.ndarray) -> None:
    """Refuse a frame that is black, white or blank, as the reason why no chart was found."""
    clipped = np.mean(preview.max(axis=2) >= CLIPPED_LEVEL)
    if clipped > MOSTLY_CLIPPED:
        raise refusal("overexposed", f"The frame is overexposed: {clipped:.0%} of it is clipped.")
    levels = frame.region(0, 0, frame.height_px, frame.width_px, max_tiles=128).levels
    below = np.mean(cv2.blur(levels.mean(axis=2), (5, 5)) < -DARK_LEVEL)
    if below > 0.2:
        raise refusal("wrong_black_level", f"{below:.0%} of the frame is below the black level.")
    smooth = cv2.blur(preview[..., 1], (5, 5))
    if (brightest := np.percentile(smooth[::2, ::2], 99.5)) < DARK_LEVEL:
        raise refusal(
            "too_dark", f"The frame is dark: its brightest parts are at {brightest:.1%} of white."
        )
    coarse = cv2.resize(smooth, (96, 96), interpolation=cv2.INTER_AREA)
    if np.max(cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, None) / (coarse + 1e-6)) < 0.2:
        raise refusal("no_chart", "There is no chart: the frame is featureless, like a flat field.")
