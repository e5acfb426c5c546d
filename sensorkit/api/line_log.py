"""Merge stations' logs, and read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from sensorkit.errors import UsageError
from sensorkit.files import write_atomic
from sensorkit.line.log import Entry, clean_label, log_path, merge_logs, open_log, unit_history
from sensorkit.line.selection import Selection, load_results
from sensorkit.line.statistics import Figures, figures, figures_by_station, station_gap
from sensorkit.line.tables import results_csv as encode_results
from sensorkit.line.tables import summary_csv
from sensorkit.profile.line_settings import METRIC_LABELS

PLOT_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True, kw_only=True)
class Merged:
    """Of `read_count` rows in the sources, the log lacked `added_count`."""

    log: Path
    read_count: int
    added_count: int
    total_count: int


@dataclass(frozen=True, kw_only=True)
class History:
    """`tests` are oldest first."""

    serial: str
    tests: tuple[Entry, ...]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`first_at` and `last_at` bound the tests that were counted, in UTC."""

    profile: str
    first_at: str
    last_at: str
    overall: Figures
    stations: tuple[Figures, ...]
    files: tuple[Path, ...]
    warnings: tuple[str, ...]


def line_merge(
    sources: Sequence[Path], *, log: Path | None = None, workspace: Path = Path()
) -> Merged:
    """Add other logs' rows to a log, each once, however often it is merged."""
    target = log_path(workspace, log)
    read, added, total = merge_logs(sources, target)
    return Merged(log=target, read_count=read, added_count=added, total_count=total)


def line_history(serial: str, *, log: Path | None = None, workspace: Path = Path()) -> History:
    """Return every test of one unit."""
    serial = clean_label(serial, kind="serial")
    return History(serial=serial, tests=unit_history(log_path(workspace, log), serial))


def line_summary(
    *,
    log: Path | None = None,
    profile: str | None = None,
    station: str | None = None,
    since: date | None = None,
    until: date | None = None,
    plot: Path | None = None,
    csv: Path | None = None,
    results_csv: Path | None = None,
    workspace: Path = Path(),
) -> Summary:
    """Return yield, Cpk and drift, for the whole line and for each station.

    Args:
        profile: needed only if the log holds more than one's results.
        since, until: the first and last day to count, in UTC.
        plot: a PNG, SVG or PDF file to draw.
        csv: a file for these figures. `results_csv` is one for every test.
    """
    path = log_path(workspace, log)
    _require_suffix(plot, "--plot", PLOT_FORMATS)
    for flag, given in (("--csv", csv), ("--results-csv", results_csv)):
        _require_suffix(given, flag, ("csv",))
    if csv and results_csv and csv.resolve() == results_csv.resolve():
        raise UsageError("usage", "--csv and --results-csv name one file.", "Give each its own.")
    station = station and clean_label(station, kind="station's name")
    selection = Selection(profile=profile, station=station, since=since, until=until)
    files = {}
    with open_log(path) as db:
        results = load_results(db, path, selection)
        if results_csv:
            files[results_csv] = encode_results(db, selection)
    overall = figures(results, np.arange(len(results.day)))
    stations = figures_by_station(results)
    if csv:
        files[csv] = summary_csv([overall, *stations])
    if plot:
        from sensorkit.line.plot import draw_summary

        files[plot] = draw_summary(results, overall, plot.suffix[1:].lower())
    for file, data in files.items():
        write_atomic(file, data)

    warnings = [
        f"{METRIC_LABELS[name]} has drifted by {metric.drift_pct:+.2f}% at {each.station}."
        for each in stations
        for name, metric in each.metrics.items()
        if metric.drifting
    ]
    warnings += [
        f"{METRIC_LABELS[name]} is {gap[2]:.2f}% higher at {gap[0]} than at {gap[1]}. If their "
        "lamps differ, so do the corrections that they write: test one unit on both."
        for name in ("r_over_g", "b_over_g")
        if (gap := station_gap(stations, name))
    ]
    if results.limits_changed:
        warnings.append(
            "The limits or the golden module changed within these tests. Yield counts each "
            "verdict as it was given; Cpk uses the latest limits. --since narrows the span."
        )
    first_at, last_at = (f"{np.datetime64(int(day * 86400), 's')}Z" for day in results.day[[0, -1]])
    return Summary(
        profile=results.profile,
        first_at=first_at,
        last_at=last_at,
        overall=overall,
        stations=stations,
        files=tuple(files),
        warnings=tuple(warnings),
    )


def _require_suffix(path: Path | None, flag: str, suffixes: Sequence[str]) -> None:
    """The extension also keeps a slip of the hand from writing over a log."""
    if path and path.suffix[1:].lower() not in suffixes:
        raise UsageError(
            "usage",
            f"{flag} cannot write {path}.",
            f"End the file's name with {' or '.join(f'.{suffix}' for suffix in suffixes)}.",
        )
