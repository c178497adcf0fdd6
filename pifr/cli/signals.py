"""Ending at once on Ctrl-C or SIGTERM, whatever the command is doing."""

import os
import signal
import socket
import sys
import threading
import time
from types import FrameType

_GRACE_SECONDS = 1.0

_said = threading.Lock()


def say_interrupted() -> None:
    if _said.acquire(blocking=False):
        print("Interrupted. The same command goes on from the work that was finished.", file=sys.stderr, flush=True)


def end_promptly_on_signals() -> None:
    """Python acts on a signal only between calls into compiled code, and one such call can take minutes.

    So a thread hears of the signal too, and ends the process if it has not unwound after a moment.
    """
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _unwind)
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    signal.set_wakeup_fd(theirs.detach())
    threading.Thread(target=_end_after_signal, args=(ours,), daemon=True).start()


def _unwind(number: int, _: FrameType | None) -> None:
    raise SystemExit(128 + number)


def _end_after_signal(signals: socket.socket) -> None:
    while (number := signals.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    time.sleep(_GRACE_SECONDS)
    try:
        from pifr.io.files import remove_unfinished

        remove_unfinished()
        if number == signal.SIGINT:
            say_interrupted()
    finally:
        os._exit(128 + number)
