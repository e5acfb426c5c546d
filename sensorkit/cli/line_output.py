"""The results of the `line` commands, in words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from sensorkit.cli.output import complain, say, table

if TYPE_CHECKING:
    from sensorkit.api.line_golden import GoldenChoice, LineLimits
    from sensorkit.api.line_log import History, Merged, Summary
    from sensorkit.api.line_unit import BatchResult, RecordContents
    from sensorkit.line.station import UnitResult
    from sensorkit.line.statistics import Figures
    from sensorkit.profile.line_settings import Response

NEAREST_SHOWN = 5


def _labels() -> dict[str, str]:
    from sensorkit.profile.line_settings import METRIC_LABELS  # Too slow to import for --help.

    return METRIC_LABELS


def _figure(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def _figures(source: object) -> list[str]:
    return [_figure(getattr(source, name)) for name in _labels()]


def _correction(factors: tuple[float, float]) -> str:
    return f"{factors[0]:.5f},{factors[1]:.5f}"


def _against_limits(title: str, values: Response, limits: dict[str, tuple[float, float]]) -> None:
    rows = zip(_labels().items(), _figures(values), strict=True)
    table(
        ["", title, "low", "high"],
        ([label, value, *map(_figure, limits[name])] for (name, label), value in rows),
    )


def golden(result: GoldenChoice) -> None:
    within = sum(each.within_limits for each in result.candidates)
    limits(result)
    say("Units are corrected to this module, so the chart must be shot with it.")
    if len(result.candidates) > 1:
        say(f"\n{within} of {len(result.candidates)} modules are within these limits. The nearest:")
        table(
            ["capture", *_labels().values(), "from centre"],
            (
                [each.capture.name, *_figures(each.response), f"{each.distance_pct:.2f}%"]
                for each in result.candidates[:NEAREST_SHOWN]
            ),
        )


def limits(result: LineLimits) -> None:
    say(f"The golden module of {result.profile} is {result.golden.module}.")
    _against_limits("golden", result.golden.response, result.limits)
    say(
        f"Region: the central {result.golden.region_pct:g}%, even within "
        f"{result.tolerances_pct.unevenness:g}%. Record layout: {result.record_layout}."
    )


def unit(result: UnitResult) -> None:
    again = f", test {result.attempt}" if result.attempt > 1 else ""
    say(f"{'PASS' if result.passed else 'FAIL'} {result.serial}{again}")
    _against_limits("unit", result.response, result.limits)
    for failure in result.failures:
        say(f"Failed: {failure.reason}.")
    if result.unit_correction:
        say(f"Correction: --unit-correction {_correction(result.unit_correction)}")
        say(f"Record: {result.record or result.record_hex}")


def batch(result: BatchResult) -> None:
    # One line each, because laying out a table takes longer than testing its units.
    for each in result.units:
        if each.unit_correction:
            say(f"PASS {each.serial}: --unit-correction {_correction(each.unit_correction)}")
        else:
            say(f"FAIL {each.serial}: {'; '.join(failure.reason for failure in each.failures)}")
    say(f"{result.passed_count} passed, {result.failed_count} failed.")
    for reason in result.refused.values():
        complain("Not tested", reason, "bold red")


def record(result: RecordContents) -> None:
    whose = f", as logged for {result.matches_serial}" if result.matches_serial else ""
    say(f"A valid {result.record_layout} record{whose}.")
    table(["field", "value"], ([name, _figure(v)] for name, v in result.values.items()))
    if result.unit_correction:
        say(f"Correction: --unit-correction {_correction(result.unit_correction)}")


def merged(result: Merged) -> None:
    say(
        f"Added {result.added_count:,} of {result.read_count:,} results to {result.log}, "
        f"which now has {result.total_count:,}."
    )


def history(result: History) -> None:
    for test in result.tests:
        verdict = "PASS" if test.passed else f"FAIL ({test.failures})"
        say(f"{test.tested_at[:19]}Z {verdict} at {test.station}")
        say("  " + ", ".join(map(" ".join, zip(_labels().values(), _figures(test), strict=True))))
        if test.correction_r and test.correction_b:
            say(f"  --unit-correction {_correction((test.correction_r, test.correction_b))}")


def summary(result: Summary) -> None:
    overall = result.overall
    say(f"{result.profile}, {result.first_at} to {result.last_at}\n")
    groups = [*result.stations, overall] if len(result.stations) > 1 else result.stations
    table(["station", "units", "tests", "first pass", "final", "least Cpk"], map(_yield, groups))
    say()
    table(
        ["", "mean", "deviation", "low", "high", "Cpk", "drift"],
        (
            [
                _labels()[name],
                *map(_figure, (each.mean, each.deviation, each.low, each.high)),
                _figure(each.cpk, ".2f"),
                "-" if each.drift_pct is None else f"{each.drift_pct:+.2f}%",
            ]
            for name, each in overall.metrics.items()
        ),
    )
    if overall.failures:
        counts = (f"{_labels().get(k, k)} {count:,}" for k, count in overall.failures.items())
        say(f"\nFailed first tests: {', '.join(counts)}.")
    for path in result.files:
        say(f"Wrote {path}")


def _yield(group: Figures) -> list[str]:
    cpks = [each.cpk for each in group.metrics.values() if each.cpk is not None]
    return [
        group.station or "(all)",
        f"{group.units:,}",
        f"{group.tests:,}",
        f"{group.first_pass_yield:.2%}",
        f"{group.final_yield:.2%}",
        _figure(min(cpks, default=None), ".2f"),
    ]
