"""Preloaded by each dask worker."""

import os
import signal


def dask_setup(_: object) -> None:
    """Let a signal end the process. dask's handlers cancel a closing that has begun, and then wait for it for ever."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def dask_teardown(_: object) -> None:
    """End at once. dask's own closing can hang when the scheduler has gone too, and waits for a running task."""
    os._exit(0)
