"""The lights that a chart may be shot under."""

import re
from dataclasses import dataclass

from sensorkit.errors import UsageError

D65 = "D65"
CCT_RANGE_K = (1700, 25000)
NAMED_CCT_K = {
    "Horizon": 2300.0,
    "A": 2856.0,
    "U30": 3000.0,
    "TL84": 4000.0,
    "CWF": 4150.0,
    "D50": 5003.0,
    "D55": 5503.0,
    D65: 6504.0,
    "D75": 7504.0,
}
_ALIASES = {"f2": "CWF", "f11": "TL84", "f12": "U30", "tl83": "U30", "h": "Horizon"}


@dataclass(frozen=True)
class Light:
    """A named lamp, or a correlated colour temperature with a name such as `5200K`."""

    name: str
    cct_k: float


def parse_light(text: str) -> Light:
    """Return the light that a name, in any letter case, or a kelvin figure stands for.

    >>> parse_light("tl84").name, parse_light("5200 k")
    ('TL84', Light(name='5200K', cct_k=5200.0))
    """
    folded = text.strip().casefold()
    names = {name.casefold(): name for name in NAMED_CCT_K} | _ALIASES
    if folded in names:
        return Light(names[folded], NAMED_CCT_K[names[folded]])
    kelvin = re.fullmatch(r"([0-9]{4,5})\s*k?", folded)
    if kelvin and CCT_RANGE_K[0] <= int(kelvin[1]) <= CCT_RANGE_K[1]:
        return Light(f"{int(kelvin[1])}K", float(kelvin[1]))
    raise UsageError(
        "unknown_light",
        f"There is no light named {text!r}.",
        f"Use one of {', '.join(NAMED_CCT_K)}, or kelvin from {CCT_RANGE_K[0]} "
        f"to {CCT_RANGE_K[1]}.",
    )
