"""The production line: what a unit's correction recovers, what a crash loses, and speed.

python -m benchmarks.line [correction] [crashes] [speed]

`correction` needs SENSORKIT_DATA. Times are the best of three.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.data import print_table, real_datasets
from benchmarks.line import crashes
from benchmarks.line.simulation import fill_log, recorded_correction, set_up_line, write_flat
from sensorkit.api.build_model import build_model
from sensorkit.api.export import export
from sensorkit.api.line_golden import line_golden, line_limits
from sensorkit.api.line_log import line_merge, line_summary
from sensorkit.api.line_unit import line_batch, line_unit
from sensorkit.api.profile import create_profile
from sensorkit.api.verify import verify
from sensorkit.chromaticity import angular_error_deg
from sensorkit.dataset.store import open_scenes
from sensorkit.grid import CLIPPED_SHARE_OF_PEAK
from sensorkit.profile.store import load_profile
from sensorkit.runtime.estimator import Estimator
from sensorkit.runtime.store import load_model

CAMERA = "nikon_d5200"
CORNERS = [(r, b) for r in (0.95, 1.05) for b in (0.95, 1.05)]
RANDOM_UNITS = 8


def correction(workspace: Path) -> Iterator[list[str]]:
    """Each unit's mean error is taken in the golden module's RGB, where the picture ends up."""
    scenes = open_scenes(real_datasets([CAMERA])[CAMERA], workspace)
    grids, truth_rgb = scenes.read_grids(np.arange(len(scenes))), scenes.illuminants_rgb
    spread = [*CORNERS, *np.random.default_rng(0).uniform(0.95, 1.05, (RANDOM_UNITS, 2))]
    units = [np.array([r, 1, b], np.float32) for r, b in spread]
    yield [
        f"{len(units)} units within ±5%, {len(scenes)} scenes of {CAMERA}",
        "Golden",
        "Units",
        "Worst unit's gap",
        "The same, if clipping scales too",
    ]
    for preset in ("best", "compact"):
        create_profile(preset, scenes.info.white_points["D65"], workspace=workspace)
        build_model(preset, preset=preset, workspace=workspace)
        set_up_line(workspace, preset, (1600, 1200))
        line_limits(preset, tolerances_pct={"r_over_g": 6, "b_over_g": 6}, workspace=workspace)
        estimator = Estimator(load_model(workspace, load_profile(workspace, preset)).onnx_path)
        golden_deg = angular_error_deg(estimator.estimate(grids)[0], truth_rgb).mean()
        for layout in (None, "generic", "rockchip"):
            errors_deg = []
            for seed, gains in enumerate(units):
                factors = layout and recorded_correction(workspace, preset, gains, layout, seed)
                # A sensor clips at its converter's limit, however sensitive its filters are.
                scaled = grids * gains
                clipped = np.where(grids >= CLIPPED_SHARE_OF_PEAK, grids, scaled.clip(0, 1))
                answers = [estimator.estimate(each, factors)[0] for each in (clipped, scaled)]
                errors_deg.append(angular_error_deg(answers / gains, truth_rgb).mean(axis=1))
            gaps_deg = np.abs(errors_deg - golden_deg).max(axis=0)
            figures = golden_deg, np.mean(errors_deg, axis=0)[0], *gaps_deg
            how = f"{layout} record" if layout else "uncorrected"
            yield [f"`{preset}`, {how}", *(f"{figure:.3f}°" for figure in figures)]


def crash(workspace: Path) -> Iterator[list[str]]:
    set_up_line(workspace, "simulated")
    yield ["Eight writers at once", "Count"]
    for name, value in vars(crashes.run(workspace, "simulated", rounds=8)).items():
        yield [name.replace("_", " "), value]


def speed(workspace: Path) -> Iterator[list[str]]:
    def row(work: str, command: str, call: Callable[[], object], fresh: str = "none") -> list[str]:
        def whole_process() -> None:
            arguments = [sys.executable, "-m", "sensorkit", *command.split()]
            subprocess.run(arguments, check=True, capture_output=True)

        times_s = [
            min(_time_s(each, Path(fresh)) for _ in range(3)) for each in (whole_process, call)
        ]
        return [work, f"{times_s[0]:.2f} s", f"{times_s[1]:.3f} s"]

    yield ["Work", "Whole process", "API"]
    (workspace / "profiles").mkdir()
    shutil.copy(Path(__file__).parents[2] / "profiles" / "imx586.json", workspace / "profiles")
    build_model("imx586")
    bundle, flat = Path("bundle"), Path("golden.raw")
    for size, size_px in (("48 MP", (8000, 6000)), ("2 MP", (1600, 1200))):
        settings = set_up_line(workspace, "imx586", size_px)
        export("imx586", out=bundle)
        yield row(
            f"`line unit`, {size} dump",
            "line unit golden.raw --serial A --bundle bundle --record a.bin",
            lambda: line_unit(flat, serial="A", bundle=bundle, record=Path("a.bin")),
        )
    yield row(
        "`export`, bundle",
        "export --profile imx586 --out bundle",
        lambda: export("imx586", out=bundle),
    )
    yield row("`verify`", "verify bundle", lambda: verify(bundle))
    flats = [write_flat(Path("flats", f"{seed}.raw"), (1600, 1200), seed) for seed in range(100)]
    yield row(
        "`line golden`, 100 × 2 MP",
        "line golden flats --profile imx586",
        lambda: line_golden(flats, profile="imx586"),
    )
    yield row(
        "`line batch`, 100 × 2 MP",
        "line batch flats --bundle bundle --records records",
        lambda: line_batch(flats, bundle=bundle, records=Path("records")),
    )
    for count in (10_000, 100_000):
        log = Path(f"{count}.sqlite")
        fill_log(log, settings, count)
        for more, flags, files in (
            ("", "", {}),
            (", plot and CSV", "--plot a.png --csv a.csv", {"plot": "a.png", "csv": "a.csv"}),
            (", every row as CSV", "--results-csv b.csv", {"results_csv": "b.csv"}),
        ):
            options = {"log": log} | {key: Path(name) for key, name in files.items()}
            yield row(
                f"`line summary`, {count:,} units{more}",
                f"line summary --log {log} {flags}",
                lambda options=options: line_summary(**options),
            )
        yield row(
            f"`line merge`, {count:,} units",
            f"line merge {log} --log all.sqlite",
            lambda log=log: line_merge([log], log=Path("all.sqlite")),
            fresh="all.sqlite",
        )


def _time_s(work: Callable[[], object], fresh: Path) -> float:
    fresh.unlink(missing_ok=True)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    parts = {"correction": correction, "crashes": crash, "speed": speed}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            rows = parts[part](Path(scratch))
            # The timed commands run in their workspace, as a user's do.
            with chdir(scratch if part == "speed" else "."):
                print_table(next(rows), rows)
