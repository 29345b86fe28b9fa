"""Stopping in good order, so that a scheduler's jobs are cancelled."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def stop_in_order() -> None:
    """Let SIGTERM and SIGHUP unwind as Ctrl-C does. So does the end of the script that HWR_SCRIPT_PID names."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in _STOPS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored, and so it stays
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    if (script := os.environ.pop("HWR_SCRIPT_PID", "")).isdecimal():
        threading.Thread(target=_stop_after, args=(int(script),), daemon=True).start()


def _stop_after(pid: int) -> None:
    """A shell that is sent SIGTERM dies without passing it on."""
    import psutil

    with suppress(psutil.Error):
        script = psutil.Process(pid)
        while script.is_running() and script.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Put off the signals to stop until the block ends. Ctrl-C reaches its commands too, so they are made deaf."""
    caught: list[int] = []
    numbers = _STOPS if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)  # which child processes inherit
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in before.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
