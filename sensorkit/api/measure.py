"""Measure a sensor's white point from captures of a ColorChecker."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sensorkit.capture.calibration import FlatField, black_from_dark_frame
from sensorkit.capture.layout import NO_LAYOUT, Layout
from sensorkit.capture.read import read_capture
from sensorkit.chart.combine import Combination, combine
from sensorkit.chart.matrix import fit_matrix
from sensorkit.chart.plausibility import check_against_profile, check_light
from sensorkit.chart.record import Evidence, examine, slug, with_overlay
from sensorkit.chart.reference import reference_under
from sensorkit.chromaticity import WhitePoint
from sensorkit.errors import SensorkitError, UsageError
from sensorkit.files import timestamp
from sensorkit.lights import D65, Light, parse_light
from sensorkit.profile.measurement import CaptureRecord, Matrix, Measurement
from sensorkit.profile.schema import Profile
from sensorkit.profile.store import load_profile, profile_path, update_profile
from sensorkit.progress import Progress, no_progress

UNKNOWN = "unknown"
MAX_THREADS = 4


@dataclass(frozen=True)
class CurvePoint:
    light: str
    cct_k: float
    white_point: WhitePoint
    origin: str


@dataclass(frozen=True, kw_only=True)
class MeasureResult:
    """Under an unknown light nothing is stored, so the profile's fields and the matrix are empty.

    Attributes:
        named_after: `camera` or `file` where the profile's name was chosen here.
        patch_centres_px: 24 × (x, y) in unrotated active-area pixels, dark skin first. Like
            `patches_used` and `overlay`, it is of the first capture that is no outlier.
        curve: the profile's white point under each of its lights, in rising kelvin.
    """

    profile: str | None = None
    profile_path: Path | None = None
    named_after: str | None = None
    illuminant: str
    white_point: WhitePoint
    uncertainty_deg: float
    repeatability_deg: float | None
    patches_used: tuple[int, ...]
    patch_centres_px: tuple[tuple[float, float], ...]
    overlay: Path | None
    xyz_to_camera: Matrix | None = None
    delta_e2000_mean: float | None = None
    delta_e2000_max: float | None = None
    curve: tuple[CurvePoint, ...] = ()
    captures: tuple[CaptureRecord, ...]
    warnings: tuple[str, ...]


def measure(
    captures: str | Path | Sequence[str | Path],
    *,
    profile: str | None = None,
    illuminant: str = D65,
    layout: Layout = NO_LAYOUT,
    corners_px: ArrayLike | None = None,
    dark: Path | None = None,
    flat: Path | None = None,
    force: bool = False,
    workspace: Path = Path(),
    progress: Progress = no_progress,
) -> MeasureResult:
    """Measure the white point under one light and add it to a profile.

    Args:
        profile: by default named after the camera in the file, or else after the file.
        illuminant: a lamp's name, a kelvin figure, or `unknown` to store nothing.
        layout: how to read a dump or a plain image; the profile's own fills any gaps.
        corners_px: four (x, y): the card's corners, or the centres of its corner patches.
        dark, flat: a dark frame for the black level, and a flat field for lens shading.
        force: store it although the light or the camera seems to be another.
    """
    paths = [Path(each) for each in ([captures] if isinstance(captures, str | Path) else captures)]
    light = None if illuminant.strip().casefold() == UNKNOWN else parse_light(illuminant)
    corners = _checked_corners(corners_px)
    if not paths:
        raise UsageError("usage", "There is no capture to measure.", "Name at least one.")
    if dark and layout.black_dn:
        raise UsageError("usage", "--black and --dark both set the black level.", "Give one.")
    name = slug(paths[0].stem) if profile is None else profile
    exists = profile_path(workspace, name).exists()
    remembered = load_profile(workspace, name).layout if exists else None
    if dark:
        layout = replace(layout, black_dn=black_from_dark_frame(dark, layout, remembered))
    shading = FlatField(read_capture(flat, layout, remembered)) if flat else None

    def examine_file(path: Path) -> Evidence:
        frame = read_capture(path, layout, remembered)
        return examine(frame, light=light, corners_px=corners, flat=shading, workspace=workspace)

    evidence = _examine_all(paths, examine_file, progress)
    combined = combine([each.record for each in evidence])
    kept = [i for i, is_outlier in enumerate(combined.is_outlier) if not is_outlier]
    first = evidence[kept[0]]
    warnings = [
        f"{each.record.file}: {warning}" if len(evidence) > 1 else warning
        for each in evidence
        for warning in each.warnings
    ] + list(combined.warnings)

    def saved_records() -> tuple[CaptureRecord, ...]:
        return tuple(
            replace(each.save_overlay(workspace).record, is_outlier=is_outlier)
            for each, is_outlier in zip(evidence, combined.is_outlier, strict=True)
        )

    def report(records: tuple[CaptureRecord, ...], notes: Sequence[str]) -> MeasureResult:
        overlay = records[kept[0]].overlay
        return MeasureResult(
            illuminant=light.name if light else UNKNOWN,
            white_point=combined.white_point,
            uncertainty_deg=combined.uncertainty_deg,
            repeatability_deg=combined.repeatability_deg,
            patches_used=first.record.patches_used,
            patch_centres_px=_rounded(first.reading.patch_centres_px, 1),
            overlay=workspace / overlay if overlay else None,
            captures=records,
            warnings=(*notes, *([] if overlay else [f"No overlay can be saved in {workspace}."])),
        )

    if light is None:
        return report(saved_records(), warnings)
    camera = first.record.camera.name
    name = slug(camera) if profile is None and camera else name
    new = _measurement(light, combined, [evidence[index] for index in kept])

    def require(check: Callable[..., list[str]], *arguments: Any) -> None:
        try:
            warnings.extend([] if force else check(*arguments))
        except SensorkitError as error:
            raise with_overlay(error, first.record.file, first.overlay_jpeg, workspace) from None

    def add(old: Profile) -> Profile:
        require(check_against_profile, new, old)
        whole = replace(new, captures=saved_records(), warnings=tuple(warnings))
        return replace(
            old,
            camera=(camera or old.camera) if force else (old.camera or camera),
            measurements=(*old.measurements, replace(whole, note="forced" if force else "")),
            layout=first.layout or old.layout,
        )

    require(check_light, new.white_point, light, first.xyz_to_camera)
    stored = update_profile(workspace, name, add)
    return replace(
        report(stored.measurements[-1].captures, warnings),
        profile=name,
        profile_path=profile_path(workspace, name),
        named_after=None if profile is not None else "camera" if camera else "file",
        xyz_to_camera=new.xyz_to_camera,
        delta_e2000_mean=new.delta_e2000_mean,
        delta_e2000_max=new.delta_e2000_max,
        curve=tuple(
            CurvePoint(k, m.cct_k, m.white_point, m.origin) for k, m in stored.current.items()
        ),
    )


def _checked_corners(corners_px: ArrayLike | None) -> np.ndarray | None:
    if corners_px is None:
        return None
    corners = np.asarray(corners_px, np.float64)
    if corners.size != 8 or not np.all(np.abs(corners) < 1e6):
        raise UsageError("usage", "The corners must be four points.", "Give x,y of each.")
    return corners.reshape(4, 2)


def _examine_all(
    paths: Sequence[Path], examine_file: Callable[[Path], Evidence], progress: Progress
) -> list[Evidence]:
    evidence: list[Evidence] = []
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        # Leaving this loop early cancels the captures that have not begun.
        for each in pool.map(examine_file, paths):
            evidence.append(each)
            progress("Measuring", len(evidence), len(paths))
    return evidence


def _measurement(light: Light, combined: Combination, kept: Sequence[Evidence]) -> Measurement:
    evened = np.ma.masked_invalid([each.reading.evened_camera_rgb for each in kept])
    patches_rgb = evened.mean(axis=0).filled(np.nan)
    matrix = fit_matrix(patches_rgb, combined.white_point.rgb, reference_under(light))
    repeatability = combined.repeatability_deg
    return Measurement(
        light=light.name,
        cct_k=light.cct_k,
        origin="synthetic" if any(e.record.camera.is_synthetic for e in kept) else "measured",
        white_point=combined.white_point,
        recorded_at=timestamp(),
        uncertainty_deg=round(combined.uncertainty_deg, 3),
        patches_camera_rgb=_rounded(kept[0].reading.patches_camera_rgb, 6),
        xyz_to_camera=_rounded(matrix.xyz_to_camera, 6),
        delta_e2000_mean=round(float(matrix.delta_e2000.mean()), 2),
        delta_e2000_max=round(float(matrix.delta_e2000.max()), 2),
        repeatability_deg=None if repeatability is None else round(repeatability, 3),
        captures=tuple(each.record for each in kept),
    )


def _rounded(rows: np.ndarray, digits: int) -> Any:
    return tuple(map(tuple, rows.round(digits).tolist()))
