"""Where the benchmarks find real data, and how they time and print."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = Path(__file__).parent / "runs"
TAU = ["canon_5dsr", "sony_imx135", "nikon_d810"]
CUBE = ["canon_550d"]
NUS = [
    "canon_1ds3",
    "canon_600d",
    "fuji_xm1",
    "nikon_d5200",
    "olympus_epl6",
    "panasonic_gx1",
    "samsung_nx2000",
    "sony_a57",
]
# A child's peak memory starts from its parent's, so a small process starts and times it.
TIMER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def whole_process(arguments, repeats=1):
    """Run Python with these arguments; return the least seconds, and that run's peak MiB."""
    command = [sys.executable, "-c", TIMER, sys.executable, *map(str, arguments)]
    return min(tuple(map(float, subprocess.check_output(command).split())) for _ in range(repeats))


def real_datasets(cameras=(*TAU, *CUBE, *NUS)):
    """Return each camera's dataset folder, unpacking it from SENSORKIT_DATA on first use."""
    if "SENSORKIT_DATA" not in os.environ:
        sys.exit("Set SENSORKIT_DATA to the folder of real data; see docs/figures.md.")
    cache = RUNS / "datasets"
    cache.mkdir(parents=True, exist_ok=True)
    for camera in cameras:
        if not (cache / camera).exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                script = Path(os.environ["SENSORKIT_DATA"]) / "datasets" / "unpack.py"
                command = [sys.executable, script, scratch, camera]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                if not (cache / camera).exists():  # Another process may have been quicker.
                    (Path(scratch) / camera).rename(cache / camera)
    return {camera: cache / camera for camera in cameras}


def print_table(header, rows):
    """Print Markdown, each row as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
