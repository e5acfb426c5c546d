"""Headerless dumps: plain bytes, 16-bit words and MIPI CSI-2 packed rows."""

from pathlib import Path

import numpy as np

from sensorkit.capture.frame import BAND_SAMPLES, Frame
from sensorkit.capture.layout import PACKINGS, Layout
from sensorkit.capture.levels import build_frame
from sensorkit.capture.limits import decoding, require_size
from sensorkit.errors import SensorkitError

_WORD_TYPES = {"u8": "u1", "u16le": "<u2", "u16be": ">u2"}


def read_dump(path: Path, layout: Layout) -> Frame:
    width, height, packing = layout.width_px, layout.height_px, layout.packing
    if width is None or height is None or packing is None:
        flags: dict[str, object] = {"--width": width, "--height": height, "--packing": packing}
        flags |= {"--cfa": layout.cfa, "--black": layout.black_dn}
        raise SensorkitError(
            "layout_missing",
            f"{path} is not a DNG, a camera's raw file, a PNG, a TIFF or a PGM.",
            "If it is a headerless dump, give "
            f"{', '.join(flag for flag, value in flags.items() if value is None)}.",
        )
    require_size(path, width, height)
    row_bytes = bytes_per_row(width, packing)
    stride = layout.stride_bytes or row_bytes
    size = path.stat().st_size
    # Some writers leave the padding off the last row.
    if stride < row_bytes or size not in (stride * height, stride * (height - 1) + row_bytes):
        raise SensorkitError(
            "dump_size",
            f"{path} has {size:,} bytes, but {width}×{height} pixels of {packing} take "
            f"{max(stride, row_bytes) * height:,}, in rows of at least {row_bytes:,}.",
            _size_remedy(size, width, height, row_bytes),
        )
    with decoding(path):
        rows = np.ndarray((height, row_bytes), np.uint8, np.memmap(path, mode="r"), 0, (stride, 1))
    bits = 8 * PACKINGS[packing][1] // PACKINGS[packing][0]
    samples = unpack(rows, packing)[:, :width, None]
    white_dn = None if bits == 16 else 2.0**bits - 1
    return build_frame(path, samples, layout, white_dn=white_dn, kind="dump", layout=layout)


def dump_bytes(layout: Layout) -> int | None:
    """Return the size of a dump in this layout, if it gives one."""
    if layout.width_px is None or layout.height_px is None or layout.packing is None:
        return None
    return layout.height_px * (
        layout.stride_bytes or bytes_per_row(layout.width_px, layout.packing)
    )


def bytes_per_row(width_px: int, packing: str) -> int:
    pixels, size = PACKINGS[packing]
    return -(-width_px // pixels) * size


def unpack(rows: np.ndarray, packing: str) -> np.ndarray:
    """Return the (H, W) pixels in (H, bytes) rows.

    >>> unpack(np.array([[0, 0, 0, 0, 0xE4]], np.uint8), "mipi10").tolist()
    [[0, 1, 2, 3]]
    """
    if packing in _WORD_TYPES:
        return rows.view(_WORD_TYPES[packing])
    count, size = PACKINGS[packing]
    low_bits = 8 * (size - count) // count
    pixels = np.empty((len(rows), rows.shape[1] // size * count), np.uint16)
    band = max(1, BAND_SAMPLES // rows.shape[1])
    for top in range(0, len(rows), band):
        packed = rows[top : top + band]
        for index in range(count):
            byte, shift = divmod(index * low_bits, 8)
            low = packed[:, count + byte :: size].astype(np.uint16)
            if shift + low_bits > 8:
                low |= packed[:, count + byte + 1 :: size].astype(np.uint16) << 8
            high = packed[:, index::size].astype(np.uint16) << low_bits
            pixels[top : top + band, index::count] = high | (low >> shift) & (2**low_bits - 1)
    return pixels


def _size_remedy(size: int, width: int, height: int, row_bytes: int) -> str:
    hints = [
        f"--packing {packing}"
        for packing in PACKINGS
        if bytes_per_row(width, packing) * height == size
    ]
    if size % height == 0 and size // height > row_bytes:
        hints.append(f"--stride {size // height}")
    if size % row_bytes == 0:
        hints.append(f"--height {size // row_bytes}")
    fits = f" The size would fit {' or '.join(hints)}." if hints else ""
    return f"Check that the file is whole, and check the layout with the driver.{fits}"
