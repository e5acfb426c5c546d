"""One white point of a sensor under one light, with its evidence."""

from dataclasses import dataclass
from typing import Literal

from sensorkit.chromaticity import WhitePoint

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """`origin` is `measured` only for a white point taken from a real capture of a chart."""

    light: str
    cct_k: float
    origin: Literal["measured", "synthetic", "typed", "nominal"]
    white_point: WhitePoint
    recorded_at: str
    note: str = ""
    uncertainty_deg: float | None = None
    patches_camera_rgb: tuple[Vector, ...] | None = None
    xyz_to_camera: Matrix | None = None
    """Maps the XYZ of a surface under this light, with no adaptation, to camera RGB."""
