"""What a file with no header cannot say of itself."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a headerless dump or a plain image. None means not given, never a guess."""

    width_px: int | None = None
    height_px: int | None = None
    packing: str | None = None
    stride_bytes: int | None = None
    cfa: str | None = None
    black_dn: tuple[float, ...] | None = None
    white_dn: float | None = None
