"""DNG opcode lists (DNG 1.7, chapter 7), as steps."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sensorkit.capture.frame import Step
from sensorkit.capture.limits import damaged, unsupported
from sensorkit.capture.mosaic import COLOUR_OF_PLANE, tile_at

MAX_OPCODES = 256
MAX_PITCH_PX = 8
_TRIM, _TABLE, _POLYNOMIAL, _GAIN_MAP = 6, 7, 8, 9
_ROW_DELTA, _COLUMN_DELTA, _ROW_SCALE, _COLUMN_SCALE = 10, 11, 12, 13
# Warps, the grey radial vignette and repairs of single pixels leave a patch's colour alone.
_HARMLESS = {1, 2, 3, 4, 5, 14}
_OPTIONAL = 1

# The new (h, w) values, from the old, their rows and columns, and their plane within the area.
Change = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The image that an opcode list acts on.

    Attributes:
        number: 1 for stored numbers, 2 after the levels, 3 after demosaicing.
        size_px: its height and width.
        origin_px: the row and column in it of the active area's corner.
    """

    number: int
    size_px: tuple[int, int]
    origin_px: tuple[int, int] = (0, 0)
    pattern: np.ndarray | None = None


def parse_opcodes(path: Path, data: bytes, stage: Stage) -> tuple[list[Step], list[str]]:
    """Return an opcode list's steps, and a warning for each optional one that is unknown."""
    steps, warnings, offset = [], [], 4
    try:
        (count,) = struct.unpack_from(">I", data)
        if count > MAX_OPCODES:
            raise ValueError(f"it claims {count:,} opcodes")
        for _ in range(count):
            code, _, flags, size = struct.unpack_from(">4I", data, offset)
            body, offset = data[offset + 16 : offset + 16 + size], offset + 16 + size
            if len(body) < size:
                raise ValueError("it ends early")
            if _TABLE <= code <= _COLUMN_SCALE:
                steps.append(_area_step(path, code, body, stage))
            elif code in _HARMLESS or (code == _TRIM and stage.number > 1):
                continue
            elif flags & _OPTIONAL and code != _TRIM and not _starts_with_an_area(body):
                warnings.append(f"{path.name}: skipped opcode {code}, which it marks as optional.")
            else:
                raise unsupported(path, f"opcode {code} in OpcodeList{stage.number}")
        if any(data[offset:]):
            raise ValueError("it holds more than it lists")
    except (struct.error, ValueError) as error:
        raise damaged(path, f"OpcodeList{stage.number} is malformed ({error})") from error
    return steps, warnings


def _starts_with_an_area(body: bytes) -> bool:
    """Every opcode that changes values begins so, and one that does cannot be skipped."""
    return len(body) >= 32 and all(
        0 < n <= MAX_PITCH_PX for n in struct.unpack_from(">3I", body, 20)
    )


def _area_step(path: Path, code: int, body: bytes, stage: Stage) -> Step:
    top, left, bottom, right, plane, planes, row_pitch, column_pitch = struct.unpack_from(
        ">4i4I", body
    )
    if bottom <= top or right <= left:  # An empty area stands for the whole image.
        top, left, (bottom, right) = 0, 0, stage.size_px
    if min(planes, row_pitch, column_pitch) < 1:
        raise ValueError("an area has no pitch or planes")
    if code in (_ROW_DELTA, _COLUMN_DELTA) and stage.number > 1:
        # Readers disagree on whether these run from 0 to 1 or to 65535.
        raise unsupported(path, f"row or column offsets in OpcodeList{stage.number}")
    by_colour = stage.pattern if stage.number == 3 else None
    if max(row_pitch, column_pitch) > (MAX_PITCH_PX if by_colour is None else 1):
        raise unsupported(path, f"an opcode with a pitch of {row_pitch}×{column_pitch}")
    lines = range(top, bottom, row_pitch), range(left, right, column_pitch)
    change = _change(code, body[32:], stage, lines)

    def apply(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        rows, columns = rows + stage.origin_px[0], columns + stage.origin_px[1]
        in_rows, in_columns = _within(rows, lines[0]), _within(columns, lines[1])
        if not (len(in_rows) and len(in_columns)):
            return
        where, at = _index(in_rows, in_columns), (rows[in_rows], columns[in_columns])
        for index in range(plane, min(plane + planes, 3)):
            if by_colour is not None:
                old = values[..., 0][where]
                ours = tile_at(COLOUR_OF_PLANE[by_colour], *at) == index
                values[..., 0][where] = np.where(ours, change(old, *at, index - plane), old)
            elif index < values.shape[2]:
                values[..., index][where] = change(values[..., index][where], *at, index - plane)

    whole = top <= row_pitch and left <= column_pitch
    whole &= bottom >= stage.size_px[0] - row_pitch and right >= stage.size_px[1] - column_pitch
    is_gain_map = code == _GAIN_MAP
    return Step(apply, (row_pitch, column_pitch), is_gain_map and whole, is_gain_map)


def _change(code: int, body: bytes, stage: Stage, lines: tuple[range, range]) -> Change:
    if code == _GAIN_MAP:
        return _gain_map(body, stage.size_px)
    (count,) = struct.unpack_from(">I", body)
    if code == _TABLE:
        table = _array(body, 4, ">u2", count)
        unit = np.float32(1 if stage.number == 1 else 65535)
        return lambda old, *_: table.take(np.rint(old * unit).astype(np.intp), mode="clip") / unit
    if code == _POLYNOMIAL:
        if count > 8:
            raise ValueError(f"a polynomial has degree {count}")
        highest_first = _array(body, 4, ">f8", count + 1)[::-1]
        return lambda old, *_: np.polyval(highest_first, old)
    per_line, axis = _array(body, 4, ">f4", count), int(code in (_COLUMN_DELTA, _COLUMN_SCALE))
    if count != len(lines[axis]):
        raise ValueError("a list does not cover its area")
    combine = np.add if code in (_ROW_DELTA, _COLUMN_DELTA) else np.multiply

    def by_line(old: np.ndarray, rows: np.ndarray, columns: np.ndarray, _: int) -> np.ndarray:
        amounts = per_line[((rows, columns)[axis] - lines[axis].start) // lines[axis].step]
        return combine(old, np.expand_dims(amounts, 1 - axis))

    return by_line


def _gain_map(body: bytes, size_px: tuple[int, int]) -> Change:
    points_v, points_h, *geometry, planes = struct.unpack_from(">2I4dI", body)
    spacing_v, spacing_h, origin_v, origin_h = geometry
    gains = _array(body, 44, ">f4", points_v * points_h * planes).reshape(
        points_v, points_h, planes
    )
    spaced = (spacing_v > 0 or points_v == 1) and (spacing_h > 0 or points_h == 1)
    if not (spaced and np.isfinite(geometry).all() and gains.min() > 0):
        raise ValueError("a gain map has no spacing, or a gain that is not above 0")

    def change(old: np.ndarray, rows: np.ndarray, columns: np.ndarray, plane: int) -> np.ndarray:
        down = ((rows + 0.5) / size_px[0] - origin_v) / (spacing_v or 1)
        across = ((columns + 0.5) / size_px[1] - origin_h) / (spacing_h or 1)
        return old * interpolate(gains[..., min(plane, planes - 1)], down, across)

    return change


def interpolate(grid: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Return a 2-D grid read bilinearly at fractional rows and columns, its edges held.

    >>> interpolate(np.array([[1.0, 3.0]]), np.zeros(1), np.array([0.5, 7])).tolist()
    [[2.0, 3.0]]
    """
    for position in (down, across):
        position = np.clip(position, 0, len(grid) - 1)
        before = position.astype(np.intp)
        share = (position - before).astype(np.float32)[:, None]
        grid = (grid[before] * (1 - share) + grid.take(before + 1, axis=0, mode="clip") * share).T
    return grid


def _array(body: bytes, offset: int, stored_type: str, count: int) -> np.ndarray:
    if not 0 < count <= len(body):
        raise ValueError("a table is empty or cut short")
    with np.errstate(all="ignore"):
        values = np.frombuffer(body, stored_type, count, offset).astype(np.float32)
    if not np.isfinite(values).all():
        raise ValueError("a table holds a value that is not a number")
    return values


def _within(positions: np.ndarray, lines: range) -> np.ndarray:
    inside = (positions >= lines.start) & (positions < lines.stop)
    return np.flatnonzero(inside & ((positions - lines.start) % lines.step == 0))


def _index(rows: np.ndarray, columns: np.ndarray) -> tuple[slice | np.ndarray, ...]:
    """Return slices where the lines are evenly spaced, since they are much the faster index."""
    steps = [np.diff(lines, append=2 * lines[-1] - lines[-2:][0]) for lines in (rows, columns)]
    if any(step.min() != step.max() for step in steps):
        return np.ix_(rows, columns)
    return tuple(
        slice(lines[0], lines[-1] + 1, step[0] or 1)
        for lines, step in zip((rows, columns), steps, strict=True)
    )
