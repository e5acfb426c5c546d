"""Where a unit's values lie in its EEPROM record: the schema of a layout file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sensorkit.errors import suggest

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 65536
MAX_NUMBER_BYTES = 4
CHECKSUM = "checksum"
GOLDEN = "golden_"
# A record holds a module's colour in one of these ways: ratios, gains or channel means.
COLOUR_FORMS = (("r_over_g", "b_over_g"), ("g_over_r", "g_over_b"), ("r", "gr", "gb", "b"))
_OF_ONE_MODULE = ("gr_over_gb", "gb_over_gr", "level", *(n for f in COLOUR_FORMS for n in f))
QUANTITIES = tuple(prefix + name for prefix in ("", GOLDEN) for name in _OF_ONE_MODULE)

Integer = int | str  # JSON has no hexadecimal, so "0x8005" may stand for a number.
Scale = Annotated[float, Meta(gt=0, le=2**32)]
Count = Annotated[int, Meta(ge=0, le=MAX_RECORD_BYTES)]


def integer(value: Integer) -> int:
    """Return a number that was given as one, or as text.

    >>> integer("0x8005")
    32773
    """
    return value if isinstance(value, int) else int(value, 0)


class _Strict(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is refused, because ignoring it would write wrong records."""


class Field(_Strict, frozen=True, omit_defaults=True):
    """A quantity, the checksum, or a fixed number under any other name.

    Attributes:
        constant: is written, and must be there when the record is read.
        value: is written, and not checked.
        fill: is written to each byte, and not checked.
        scale: replaces the layout's for this quantity.
    """

    name: str
    bytes: Annotated[int, Meta(ge=1, le=MAX_RECORD_BYTES)]
    constant: Integer | None = None
    value: Integer | None = None
    fill: Integer | None = None
    scale: Scale | None = None

    def __post_init__(self) -> None:
        if [self.constant, self.value, self.fill].count(None) < 2:
            raise ValueError(f"{self.name!r} may have only one of `constant`, `value` and `fill`")
        if self.name in (*QUANTITIES, CHECKSUM):
            if self.fixed is not None or self.bytes > MAX_NUMBER_BYTES:
                raise ValueError(f"{self.name!r} is computed, and takes 1 to 4 bytes")
        elif self.fixed is None:
            near = suggest(self.name, (*QUANTITIES, CHECKSUM))
            raise ValueError(f"{self.name!r} is no quantity. {near}A fixed field needs a `value`")
        elif not 0 <= self.fixed < 256**self.bytes:
            raise ValueError(f"the number of {self.name!r} does not fit its {self.bytes} bytes")

    @property
    def fixed(self) -> int | None:
        """The number that every record has here, if there is one."""
        if self.fill is not None:
            return int.from_bytes([integer(self.fill)] * self.bytes)
        given = self.value if self.constant is None else self.constant
        return None if given is None else integer(given)


class Sum(_Strict, frozen=True, tag="sum", tag_field="kind"):
    """The sum of the bytes from `start` up to the checksum, modulo `modulus`, plus `add`."""

    modulus: Annotated[int, Meta(ge=2)]
    add: Count = 0
    start: Count = 0

    @property
    def numbers(self) -> tuple[int, ...]:
        return (self.modulus - 1 + self.add,)


class Crc(_Strict, frozen=True, tag="crc", tag_field="kind"):
    """A CRC of the bytes from `start` up to the checksum, as wide as the checksum's field."""

    polynomial: Integer
    initial: Integer
    reflected: bool
    final_xor: Integer = 0
    start: Count = 0

    @property
    def numbers(self) -> tuple[int, ...]:
        return integer(self.polynomial), integer(self.initial), integer(self.final_xor)


class RecordLayout(_Strict, frozen=True, kw_only=True):
    """Unsigned fields, one after another. A quantity is stored as round(value × scale)."""

    format_version: int = FORMAT_VERSION
    name: str
    note: str = ""
    byte_order: Literal["big", "little"]
    scale: Scale
    fields: Annotated[tuple[Field, ...], Meta(max_length=1024)]
    checksum: Sum | Crc | None

    def __post_init__(self) -> None:
        names = [field.name for field in self.fields if field.fixed is None]
        if len(set(names)) < len(names):
            raise ValueError(f"field {max(names, key=names.count)!r} is given twice")
        if self.size_bytes > MAX_RECORD_BYTES:
            raise ValueError(f"a record may have at most {MAX_RECORD_BYTES} bytes")
        if not any(set(form) <= set(names) for form in COLOUR_FORMS):
            forms = "; or ".join(", ".join(form) for form in COLOUR_FORMS)
            raise ValueError(f"the fields must include {forms}")
        if (CHECKSUM in names) != (self.checksum is not None):
            raise ValueError("`checksum` and a field of that name go together")
        if self.checksum:
            span = self.span(CHECKSUM)
            if not all(0 <= n < 256 ** (span.stop - span.start) for n in self.checksum.numbers):
                raise ValueError("the checksum's numbers do not fit its field")
            if self.checksum.start >= span.start:
                raise ValueError("the checksum's field must come after the bytes that it covers")

    @property
    def size_bytes(self) -> int:
        return sum(field.bytes for field in self.fields)

    def span(self, name: str) -> slice:
        """Return where a field lies in the record."""
        index = [field.name for field in self.fields].index(name)
        start = sum(field.bytes for field in self.fields[:index])
        return slice(start, start + self.fields[index].bytes)
