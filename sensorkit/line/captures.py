"""Finding and reading a line's flat fields."""

from collections.abc import Iterable
from pathlib import Path

from sensorkit.capture.frame import Frame
from sensorkit.capture.layout import Layout
from sensorkit.capture.read import read_capture
from sensorkit.errors import SensorkitError
from sensorkit.profile.schema import Profile


def capture_paths(given: Iterable[Path]) -> list[Path]:
    """Return each file once, with a folder standing for the files in it, in name order."""
    paths: list[Path] = []
    for path in given:
        paths += sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]
    if not paths:
        raise SensorkitError(
            "cannot_read", "There are no captures to read.", "Give files, or a folder of them."
        )
    return list(dict.fromkeys(paths))


def read_flat(path: Path, layout: Layout, profile: Profile) -> Frame:
    """Read a capture as the golden module's was read, but for what `layout` says."""
    line = profile.line
    if line is None:
        return read_capture(path, layout, profile.layout)
    return read_capture(path, layout.over(line.overrides), line.layout or profile.layout)


def text_of(path_part: str) -> str:
    """Return part of a path as text that can be stored, whatever its bytes."""
    return path_part.encode(errors="replace").decode()
