"""The golden module and the limits that units are held to."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LineSettings:
    """What `sensorkit line golden` stores."""
