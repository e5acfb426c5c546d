"""Yield, process capability and drift."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorkit.line.selection import Results

SHIFT_STANDARD_ERRORS = 4.0
SHIFT_SHARE_OF_TOLERANCE = 0.1
MIN_UNITS_FOR_SHIFT = 10


@dataclass(frozen=True, kw_only=True)
class Capability:
    """One quantity over the units. A figure is None where there are too few units for it.

    Attributes:
        cpk: the distance from the mean to the nearer limit, over three standard deviations.
        drift_pct: how far a straight line through the values rises from the first test to the
            last, in percent of the mean.
    """

    count: int
    low: float
    high: float
    mean: float | None
    deviation: float | None
    cpk: float | None
    drift_pct: float | None
    drifting: bool


@dataclass(frozen=True, kw_only=True)
class Figures:
    """The figures of one station, or of all where `station` is None.

    Attributes:
        first_pass_yield, final_yield: the share of units whose first, or latest, test passed.
        failures: how many first tests failed each check, commonest first.
    """

    station: str | None
    units: int
    tests: int
    first_pass_yield: float
    final_yield: float
    failures: dict[str, int]
    metrics: dict[str, Capability]


def figures_by_station(results: Results) -> tuple[Figures, ...]:
    """Return each station's figures, in the order of their names."""
    by_station = np.argsort(results.station, kind="stable")
    groups = np.split(by_station, np.cumsum(np.bincount(results.station))[:-1])
    rows = dict(zip(results.stations, groups, strict=True))
    return tuple(figures(results, rows[name], name) for name in sorted(rows))


def figures(results: Results, rows: np.ndarray, station: str | None = None) -> Figures:
    """Return the figures of some rows, given in rising order."""
    first = results.first_of_each_unit(rows)
    latest = results.first_of_each_unit(rows[::-1])
    failures: Counter[str] = Counter()
    for index, count in enumerate(np.bincount(results.failure[first]).tolist()):
        failures.update(dict.fromkeys(results.failures[index].split(), count))
    measured = measured_rows(results, rows)
    return Figures(
        station=station,
        units=len(first),
        tests=len(rows),
        first_pass_yield=float(results.passed[first].mean()),
        final_yield=float(results.passed[latest].mean()),
        failures=dict((+failures).most_common()),
        metrics={
            name: capability(results.values[measured, column], results.day[measured], *limits)
            for column, (name, limits) in enumerate(results.limits.items())
        },
    )


def measured_rows(results: Results, rows: np.ndarray) -> np.ndarray:
    """Return each unit's first sound test. Later ones would flatter a unit retested to a pass."""
    return results.first_of_each_unit(rows[results.sound[rows]])


def capability(values: np.ndarray, day: np.ndarray, low: float, high: float) -> Capability:
    """Return the figures of (N,) values taken at (N,) times."""
    count = len(values)
    mean = float(values.mean()) if count else None
    deviation = cpk = drift_pct = None
    drifting = False
    if mean is not None and count > 1:
        # Equal values would otherwise leave a rounding error, and a Cpk of 1e13.
        deviation = float(values.std(ddof=1)) if np.ptp(values) else 0.0
        cpk = min(high - mean, mean - low) / (3 * deviation) if deviation else None
    if mean and count >= MIN_UNITS_FOR_SHIFT and np.ptp(day) > 0:
        time = (day - day.mean()) / np.ptp(day)
        rise = float(time @ (values - mean) / (time @ time))
        error = np.sqrt(np.sum((values - mean - rise * time) ** 2) / (count - 2) / (time @ time))
        drift_pct, drifting = 100 * rise / mean, _is_real(rise, error, high - low)
    return Capability(
        count=count,
        low=low,
        high=high,
        mean=mean,
        deviation=deviation,
        cpk=cpk,
        drift_pct=drift_pct,
        drifting=drifting,
    )


def station_gap(stations: Sequence[Figures], name: str) -> tuple[str, str, float] | None:
    """Return the highest and lowest station and their gap in percent, if they really differ."""
    ranked = sorted(
        (metric.mean, metric.deviation**2 / metric.count, each.station or "")
        for each in stations
        for metric in [each.metrics[name]]
        if metric.count >= MIN_UNITS_FOR_SHIFT and metric.mean and metric.deviation is not None
    )
    if not ranked:
        return None
    (least, least_variance, lowest), (most, most_variance, highest) = ranked[0], ranked[-1]
    limits = stations[0].metrics[name]
    if not _is_real(
        most - least, np.sqrt(least_variance + most_variance), limits.high - limits.low
    ):
        return None
    return highest, lowest, 100 * (most / least - 1)


def _is_real(shift: float, standard_error: float, limits_width: float) -> bool:
    """A shift counts when chance is an unlikely cause, and it eats into the limits."""
    least = max(SHIFT_STANDARD_ERRORS * standard_error, SHIFT_SHARE_OF_TOLERANCE * limits_width / 2)
    return bool(abs(shift) > least)
