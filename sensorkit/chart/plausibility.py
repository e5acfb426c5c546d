"""Whether a white point fits the light that was named, and the profile that it would join.

A chart cannot prove its light, since a sensor's sensitivities are unknown. So only plain
contradictions are refused, and milder ones are warnings.
"""

import math
import re

import numpy as np

from sensorkit.chromaticity import WhitePoint, angular_error_deg
from sensorkit.errors import SensorkitError
from sensorkit.lights import Light
from sensorkit.profile.measurement import Measurement
from sensorkit.profile.schema import Profile

# log(B/R) of a neutral, over 52 measured cameras: 0.06 to 0.85 under D65, and this slope.
TYPICAL_D65_BLUENESS, BLUENESS_PER_MIRED, D65_MIRED = 0.42, -0.0061, 1e6 / 6504
# Each pair is where a warning starts, and where refusal does.
FROM_TYPICAL_MIRED = 80, 115
FROM_MATRIX_MIRED = 30, 65
FROM_EARLIER_DEG = 1.5, 6.0
MAX_FROM_LOCUS_UV = 0.015
BALANCED_DEG = 1.0
_OVERRIDE = "If it is right as it is, add --force."


def check_light(
    white: WhitePoint, light: Light, xyz_to_camera: dict[float, np.ndarray]
) -> list[str]:
    """Return warnings, or refuse a white point that the named light cannot have given."""
    if angular_error_deg(white.rgb, np.ones(3)) < BALANCED_DEG:
        raise SensorkitError(
            "already_balanced",
            "The greys are neutral, so the capture is already white-balanced.",
            f"Capture the sensor's data before any gains. {_OVERRIDE}",
        )
    mired = _mired_by_matrices(white, xyz_to_camera)
    witness, limits = "By the file's colour matrix", FROM_MATRIX_MIRED
    if mired is None:
        mired = D65_MIRED + (_blueness(white) - TYPICAL_D65_BLUENESS) / BLUENESS_PER_MIRED
        witness, limits = "For a usual sensor", FROM_TYPICAL_MIRED
    off = abs(mired - 1e6 / light.cct_k)
    kelvin = f"about {round(1e6 / mired, -2):.0f} K" if mired > 50 else "over 20000 K"
    finding = f"{witness}, this light is {kelvin}, not {light.name} ({light.cct_k:.0f} K)."
    if off > limits[1]:
        raise _wrong_light(finding)
    return [f"{finding} Check the lamp."] if off > limits[0] else []


def check_against_profile(new: Measurement, profile: Profile) -> list[str]:
    """Return warnings, or refuse a measurement that contradicts what a profile has measured."""
    warnings = _check_camera(new, profile)
    for name, old in profile.current.items():
        apart_deg = angular_error_deg(new.white_point.rgb, old.white_point.rgb)
        finding = f"{apart_deg:.1f}° from the {old.origin} {name} one in profile {profile.name!r}"
        if name == new.light and old.captures and apart_deg > FROM_EARLIER_DEG[1]:
            raise SensorkitError(
                "profile_mismatch",
                f"This white point is {finding}: it is of another camera or another light.",
                f"Check the lamp, or choose another --profile. {_OVERRIDE}",
            )
        if name == new.light and apart_deg > FROM_EARLIER_DEG[0]:
            warnings.append(f"This white point is {finding}, which it replaces.")
        if name != new.light and old.captures:
            expected = BLUENESS_PER_MIRED * (1e6 / new.cct_k - 1e6 / old.cct_k)
            found = _blueness(new.white_point) - _blueness(old.white_point)
            if abs(found - expected) > 0.2 + 0.35 * abs(expected):
                raise _wrong_light(
                    f"This white point is {finding}, which does not fit {new.light}: "
                    "one of the two lights is misnamed."
                )
    return warnings


def _check_camera(new: Measurement, profile: Profile) -> list[str]:
    capture = new.captures[0]
    name = capture.camera.name
    earlier = [c for old in profile.current.values() for c in old.captures]
    known = profile.camera or next((c.camera.name for c in earlier if c.camera.name), None)
    known = known or (profile.name if _sensor_parts(profile.name) else None)
    if not (name and known):
        sizes = {(c.width_px, c.height_px) for c in earlier}
        if sizes and (capture.width_px, capture.height_px) not in sizes:
            return [f"Earlier captures in {profile.name!r} had another size. Is this that camera?"]
        return []
    same = _folded(name) in {_folded(c.camera.name or "") for c in earlier} | {_folded(known)}
    parts, known_parts = _sensor_parts(name), _sensor_parts(known)
    if same or parts & known_parts:
        return []
    finding = f"The capture is from {name!r}, and profile {profile.name!r} is of {known!r}."
    # A profile that names only a sensor cannot rule out the product that holds it.
    if (parts and known_parts) or any(c.camera.name for c in earlier):
        raise SensorkitError("other_camera", finding, f"Choose another --profile. {_OVERRIDE}")
    return [f"{finding} Check that they are the same camera."]


def _folded(name: str) -> str:
    return re.sub(r"\W", "", name.casefold())


def _sensor_parts(name: str) -> set[str]:
    parts = re.findall(r"(?<![a-z])(imx|ov|ar|gc|s5k)[ -]?(\d\w{2,4}?)(?![^\W_])", name.casefold())
    return {maker + number for maker, number in parts}


def _wrong_light(cause: str) -> SensorkitError:
    remedy = "Name the lamp with --illuminant, or use --illuminant unknown to store nothing."
    return SensorkitError("wrong_light", cause, f"{remedy} {_OVERRIDE}")


def _blueness(white: WhitePoint) -> float:
    return math.log(white.b_over_g / white.r_over_g)


def _mired_by_matrices(white: WhitePoint, xyz_to_camera: dict[float, np.ndarray]) -> float | None:
    """Return the light's mired, or None if there is no matrix that makes it a white at all."""
    if not xyz_to_camera:
        return None
    kelvin = np.geomspace(1500, 25000, 200)
    # Krystek's approximation (1985) to the Planckian locus, in CIE 1960 u and v.
    u = np.polyval([1.28641212e-7, 1.54118254e-4, 0.860117757], kelvin)
    u /= np.polyval([7.08145163e-7, 8.42420235e-4, 1], kelvin)
    v = np.polyval([4.20481691e-8, 4.22806245e-5, 0.317398726], kelvin)
    v /= np.polyval([1.61456053e-7, -2.89741816e-5, 1], kelvin)
    warm_k, cool_k = min(xyz_to_camera), max(xyz_to_camera)
    warmth = np.interp(1 / kelvin, [1 / cool_k, 1 / warm_k], [0, 1])[:, None, None]
    with np.errstate(all="ignore"):
        matrices = warmth * xyz_to_camera[warm_k] + (1 - warmth) * xyz_to_camera[cool_k]
        xyz = np.linalg.pinv(matrices) @ white.rgb
        total = xyz @ [1, 15, 3]
        apart = np.nan_to_num(np.hypot(4 * xyz[:, 0] / total - u, 6 * xyz[:, 1] / total - v), nan=1)
    return float(1e6 / kelvin[apart.argmin()]) if apart.min() < MAX_FROM_LOCUS_UV else None
