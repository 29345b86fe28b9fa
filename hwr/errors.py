"""The one exception that users are meant to see."""

from collections.abc import Sequence

MOST_FAULTS_SHOWN = 200


class HwrError(ValueError):
    """Bad input or an impossible request. The message says where, what, and what to do."""


def refuse(faults: Sequence[str]) -> None:
    """Raise one error that lists the faults, if there are any."""
    if faults:
        hidden = len(faults) - MOST_FAULTS_SHOWN
        more = [f"... and {hidden} more."] if hidden > 0 else []
        raise HwrError("\n".join([*faults[:MOST_FAULTS_SHOWN], *more]))
