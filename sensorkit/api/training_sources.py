"""The scenes that `build-model` and `pretrain` are given, and which of them are the sensor's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sensorkit.chromaticity import angular_error_deg
from sensorkit.dataset.scenes import Scenes, d65_white
from sensorkit.dataset.store import open_scenes
from sensorkit.errors import SensorkitError
from sensorkit.lights import D65
from sensorkit.profile.schema import Profile
from sensorkit.progress import Progress

MIN_SCENES = 3
SAME_WHITE_DEG = 0.02


def open_sources(
    sources: Sequence[str | Path], workspace: Path, progress: Progress
) -> list[Scenes]:
    """Return scenes to train on, each set once, refusing a set with no D65 white or too few."""
    opened = [open_scenes(source, workspace, progress=progress) for source in sources]
    for scenes in opened:
        d65_white(scenes)
        if len(scenes) < MIN_SCENES:
            raise SensorkitError(
                "too_few_scenes",
                f"Source {scenes.info.name!r} has {len(scenes)} scenes; training needs "
                f"{MIN_SCENES} or more.",
                "Label more scenes, or leave this source out.",
            )
    return list({scenes.fingerprints.tobytes(): scenes for scenes in opened}.values())


def is_own(scenes: Scenes, sensor: Profile) -> bool:
    """Whether the scenes were given one of this profile's D65 whites, as `source add` can do."""
    whites_rgb = [each.white_point.rgb for each in sensor.history(D65)]
    apart_deg = angular_error_deg(whites_rgb, d65_white(scenes).rgb).min()
    return bool(apart_deg < SAME_WHITE_DEG) and not scenes.info.reconstructed


def with_current_white(scenes: Scenes, sensor: Profile) -> Scenes:
    """Measuring a sensor again does not change its own scenes, so they must not be mapped."""
    if not is_own(scenes, sensor):
        return scenes
    return replace(
        scenes, info=replace(scenes.info, white_points={D65: sensor.require().white_point})
    )
