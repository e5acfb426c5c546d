"""What a file with no header cannot say of itself."""

import math
from dataclasses import dataclass, replace

from sensorkit.errors import SensorkitError, UsageError, suggest

# How many pixels go in how many bytes.
PACKINGS = {
    "u8": (1, 1),
    "u16le": (1, 2),
    "u16be": (1, 2),
    "mipi10": (4, 5),
    "mipi12": (2, 3),
    "mipi14": (4, 7),
}
BAYER_ORDERS = ("RGGB", "BGGR", "GRBG", "GBRG")
# How many pixels on a side share one filter.
CFA_BLOCKS_PX = {"": 1, "QUAD_": 2, "NONA_": 3, "HEX_": 4}
CFA_NAMES = tuple(prefix + order for prefix in CFA_BLOCKS_PX for order in BAYER_ORDERS)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a headerless dump or a plain image. None means not given, never a guess.

    `black_dn` is one level, three (R, G, B) or four (R, Gr, Gb, B). `cfa`, `black_dn` and
    `white_dn` also override what a raw file says of itself.
    """

    width_px: int | None = None
    height_px: int | None = None
    packing: str | None = None
    stride_bytes: int | None = None
    cfa: str | None = None
    black_dn: tuple[float, ...] | None = None
    white_dn: float | None = None

    def __post_init__(self) -> None:
        sizes = self.width_px, self.height_px, self.stride_bytes
        if any(size is not None and size < 1 for size in sizes):
            raise UsageError("bad_layout", "A size must be at least 1.", "Check the sizes.")
        if self.packing is not None and self.packing not in PACKINGS:
            raise UsageError(
                "bad_layout",
                f"There is no packing named {self.packing!r}.",
                f"{suggest(self.packing, PACKINGS)}Use one of {', '.join(PACKINGS)}.",
            )
        if self.cfa is not None and self.cfa not in CFA_NAMES:
            raise SensorkitError(
                "cfa_unsupported",
                f"{self.cfa!r} is not a mosaic of red, green and blue that sensorkit reads.",
                f"Use one of {', '.join(BAYER_ORDERS)}, alone or after QUAD_, NONA_ or HEX_.",
            )
        levels = [*(self.black_dn or ()), *([] if self.white_dn is None else [self.white_dn])]
        counted = self.black_dn is None or len(self.black_dn) in (1, 3, 4)
        if not counted or not all(math.isfinite(level) and level >= 0 for level in levels):
            raise UsageError(
                "bad_layout",
                "Black and white levels must be numbers, 0 or more.",
                "Give one black level, or R,Gr,Gb,B; and one white level.",
            )

    def over(self, remembered: "Layout | None") -> "Layout":
        """Return this layout with its gaps filled from another, where that still applies.

        >>> Layout(width_px=8).over(Layout(width_px=4, stride_bytes=6, cfa="RGGB")).stride_bytes
        """
        if remembered is None:
            return self
        if self.packing not in (None, remembered.packing):
            remembered = replace(remembered, stride_bytes=None, black_dn=None, white_dn=None)
        if self.width_px not in (None, remembered.width_px):
            remembered = replace(remembered, stride_bytes=None)
        return replace(remembered, **{k: v for k, v in vars(self).items() if v is not None})


NO_LAYOUT = Layout()
