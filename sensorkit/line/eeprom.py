"""Where a record goes: a file of its own, or an offset in an EEPROM or its image."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sensorkit.errors import SensorkitError, UsageError
from sensorkit.files import check_name, write_atomic, writing
from sensorkit.line.record import decode_record
from sensorkit.profile.record_layout import RecordLayout

MAX_OFFSET = 2**32


@dataclass(frozen=True)
class RecordPlace:
    """With no `offset`, the record is the whole file."""

    path: Path
    offset: int | None = None

    def __post_init__(self) -> None:
        if self.offset is not None and not 0 <= self.offset < MAX_OFFSET:
            raise UsageError(
                "usage", f"An offset of {self.offset} is out of range.", "Count bytes from 0."
            )

    @classmethod
    def for_serial(cls, folder: Path, serial: str) -> Self:
        """Return `SERIAL.bin`, or for a serial that is no safe name, one that only it has."""
        try:
            stem = check_name(serial, kind="serial")
        except SensorkitError:
            digest = hashlib.sha256(serial.encode()).hexdigest()[:16]
            stem = f"{re.sub(r'[^A-Za-z0-9]', '_', serial)[:60]}-{digest}"
        return cls(folder / f"{stem}.bin")

    def read(self, size_bytes: int) -> bytes:
        """Return up to `size_bytes` from the record's place."""
        if not self.path.is_file():
            raise SensorkitError("cannot_read", f"{self.path} is not a file.", "Check the path.")
        with self.path.open("rb") as file:
            file.seek(self.offset or 0)
            return file.read(size_bytes)

    def prepare(self, layout: RecordLayout) -> None:
        """Check that a record can go here, and remove the last unit's file.

        If this unit then fails, the station finds no record to program it with.
        """
        if self.offset is not None:
            if len(self.read(layout.size_bytes)) < layout.size_bytes:
                raise SensorkitError(
                    "record_range",
                    f"{self.path} has no room for {layout.size_bytes} bytes at {self.offset}.",
                    "Check --offset.",
                )
        elif self.path.exists():
            if not self._holds_only_a_record(layout):
                raise SensorkitError(
                    "output_exists",
                    f"{self.path} exists and is not a {layout.name!r} record.",
                    "Choose another path, or give --offset to write within an EEPROM image.",
                )
            with writing(self.path):
                self.path.unlink(missing_ok=True)

    def _holds_only_a_record(self, layout: RecordLayout) -> bool:
        try:
            # Scripts make the file first, empty, with mktemp.
            if data := self.read(layout.size_bytes + 1):
                decode_record(layout, data, self.path)
        except SensorkitError:
            return False
        return len(data) <= layout.size_bytes

    def write(self, record: bytes) -> None:
        """Write a record and read it back."""
        if self.offset is None:
            write_atomic(self.path, record)
        else:
            # In place, because an EEPROM's device file cannot be replaced.
            with writing(self.path), self.path.open("r+b") as file:
                file.seek(self.offset)
                file.write(record)
                file.flush()
                os.fsync(file.fileno())
        if self.read(len(record)) != record:
            raise SensorkitError(
                "record_mismatch",
                f"What was read back from {self.path} is not what was written.",
                "Check the EEPROM's write protection, and test the unit again.",
            )
