"""Camera makers' own raw formats, unpacked by LibRaw and left unprocessed."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from sensorkit.capture.camera import CameraData
from sensorkit.capture.frame import Frame
from sensorkit.capture.layout import Layout
from sensorkit.capture.levels import build_frame
from sensorkit.capture.limits import decoding, require_size, unsupported
from sensorkit.capture.mosaic import planes_of_colours
from sensorkit.capture.tiff import camera_data
from sensorkit.errors import SensorkitError


def read_vendor_raw(path: Path, given: Layout) -> Frame:
    import rawpy

    with decoding(path), rawpy.RawPy() as raw:
        raw.open_file(os.fspath(path))
        require_size(path, raw.sizes.raw_width, raw.sizes.raw_height)
        raw.unpack()
        if raw.raw_pattern is None or raw.color_desc != b"RGBG" or raw.num_colors != 3:
            raise unsupported(path, "no mosaic of red, green and blue")
        side = len(raw.raw_pattern)
        channels = raw.raw_colors_visible[:side, :side]
        black_dn = np.array(raw.black_level_per_channel, np.float64)[channels, None]
        xyz_to_camera = raw.rgb_xyz_matrix[:3].astype(np.float64)
        return build_frame(
            path,
            raw.raw_image_visible.copy()[..., None],  # LibRaw's own array dies with the file.
            given,
            pattern=planes_of_colours(np.array([0, 1, 2, 1])[channels]),
            black_dn=black_dn,
            white_dn=float(raw.white_level),
            kind="vendor",
            camera=_camera(path),
            xyz_to_camera={6504.0: xyz_to_camera} if xyz_to_camera.any() else {},
        )


def _camera(path: Path) -> CameraData:
    """Return the camera data of a format that is built on TIFF, as most are. rawpy gives none."""
    import tifffile

    with suppress(SensorkitError), decoding(path), tifffile.TiffFile(path) as tiff:
        return camera_data(tiff.pages.first)
    return CameraData()
