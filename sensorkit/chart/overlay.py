"""A picture of what was measured or refused, for a person to check."""

import cv2
import numpy as np

from sensorkit.chart.reference import COLUMNS, NODES, ROWS
from sensorkit.chart.refusals import Markup
from sensorkit.chart.sample import WINDOW_PITCHES

PANEL_PX = 560, 420
_PITCH_PX = 80
_LINE_PX = 24
# In RGB. They differ in lightness too, and a patch that is left out is also crossed.
_USED, _LEFT_OUT, _OTHER = (0, 230, 90), (255, 50, 50), (255, 255, 255)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * WINDOW_PITCHES
_ENCODING = np.rint(255 * np.linspace(0, 1, 256) ** (2 / 2.2)).astype(np.uint8)


def draw_overlay(preview: np.ndarray, scale_px: int, markup: Markup, caption: str) -> bytes:
    """Return a JPEG: the frame with the chart outlined, beside the chart straightened."""
    width, height = PANEL_PX
    placement = markup.placement.scaled(1 / scale_px)
    origin_px = (np.array(PANEL_PX) - _PITCH_PX * np.array([COLUMNS - 1, ROWS - 1])) / 2
    straight = placement.straighten(preview, _PITCH_PX, PANEL_PX)

    greys_px = (origin_px + _PITCH_PX * NODES[[n - 1 for n in markup.used or (21, 22)]]).astype(int)
    grey_rgb = np.maximum(straight[greys_px[:, 1], greys_px[:, 0]].mean(axis=0), 1e-6)
    gains = grey_rgb.mean() / grey_rgb / max(np.percentile(straight[::8, ::8], 98), 1e-6) * 0.8
    zoom = min(width / preview.shape[1], height / preview.shape[0])
    size = tuple(max(1, int(side * zoom)) for side in preview.shape[1::-1])
    whole = _for_display(cv2.resize(cv2.blur(preview, (2, 2)), size), gains)
    outline = placement.scaled(zoom).outline_px.clip(-30_000, 30_000)
    cv2.polylines(whole, [outline.round().astype(np.int32)], True, _USED, 2, cv2.LINE_AA)
    chart = _for_display(straight, gains)
    for number, node in enumerate(NODES, start=1):
        square = (origin_px + _PITCH_PX * (node + _SQUARE)).round().astype(np.int32)
        is_left_out = number in markup.left_out
        ink = _LEFT_OUT if is_left_out else _USED if number in markup.used else _OTHER
        strokes = [square, square[::2].copy(), square[1::2].copy()] if is_left_out else [square]
        cv2.polylines(chart, strokes, True, ink, 1 if ink == _OTHER else 2, cv2.LINE_AA)
        _write(chart, str(number), square[0] - [12, 4], 0.4)

    picture = np.zeros((height + 2 * _LINE_PX + 10, size[0] + width, 3), np.uint8)
    top = (height - size[1]) // 2
    picture[top : top + size[1], : size[0]], picture[:height, size[0] :] = whole, chart
    for line, text in enumerate((caption, "Green: gave the white point. Red cross: left out."), 1):
        _write(picture, text, np.array([8, height + line * _LINE_PX]), 0.55)
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def _for_display(camera_rgb: np.ndarray, gains: np.ndarray) -> np.ndarray:
    roots = cv2.sqrt(cv2.transform(camera_rgb, np.diag(gains)))
    return cv2.LUT(cv2.convertScaleAbs(roots, alpha=255), _ENCODING)


def _write(picture: np.ndarray, text: str, at_px: np.ndarray, size: float) -> None:
    for ink, weight in (((0, 0, 0), 3), (_OTHER, 1)):
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, text, at_px.tolist(), font, size, ink, weight, cv2.LINE_AA)
