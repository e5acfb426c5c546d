"""The summary and the results as CSV, in which no cell can become a formula."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields

from sensorkit.line.log import COLUMNS
from sensorkit.line.selection import Selection
from sensorkit.line.statistics import Capability, Figures

_FIGURE_COLUMNS = ("station", "units", "tests", "first_pass_yield", "final_yield")
_USERS_COLUMNS = {"serial", "station", "record_layout", "capture"}
_FORMULA_STARTS = tuple("=+-@\t\r\n'")


def summary_csv(groups: Iterable[Figures]) -> bytes:
    """Return one row for each station and quantity. The whole line has no station's name."""
    header = [*_FIGURE_COLUMNS, "metric", *(each.name for each in fields(Capability))]
    rows = (
        [*(getattr(group, name) for name in _FIGURE_COLUMNS), metric, *astuple(figures)]
        for group in groups
        for metric, figures in group.metrics.items()
    )
    return _encode(header, rows)


def results_csv(db: sqlite3.Connection, selection: Selection) -> bytes:
    """Return one row for each test, oldest first."""
    where, parameters = selection.where
    query = f"SELECT {', '.join(COLUMNS)} FROM results WHERE {where} ORDER BY tested_at, rowid"
    return _encode(COLUMNS, map(list, db.execute(query, parameters)))


def _encode(header: Sequence[str], rows: Iterable[list]) -> bytes:
    typed_by_users = [index for index, name in enumerate(header) if name in _USERS_COLUMNS]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    for row in rows:
        for index in typed_by_users:
            if isinstance(row[index], str) and row[index].startswith(_FORMULA_STARTS):
                row[index] = f"'{row[index]}"
        writer.writerow(row)
    # Without the byte-order mark, Excel garbles a serial that is not ASCII.
    return text.getvalue().encode("utf-8-sig")
