"""The one family of errors that an operator can correct. Anything else is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class SensorkitError(Exception):
    """Input was refused. `code` is stable and listed in docs/errors.md."""

    exit_code = 3

    def __init__(self, code: str, cause: str, remedy: str) -> None:
        # Passing all three up lets the error cross a process pool whole.
        super().__init__(code, cause, remedy)
        self.code = code
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class UsageError(SensorkitError):
    """The arguments are wrong, whatever the files hold."""

    exit_code = 2


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a trailing space, that offers near matches; or nothing.

    >>> suggest("IMX568", ["imx586", "ov5640"])
    'Did you mean imx586? '
    """
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = [by_folded[match] for match in get_close_matches(name.casefold(), by_folded)]
    return f"Did you mean {' or '.join(near)}? " if near else ""
