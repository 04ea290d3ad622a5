"""What the command does as a process: logging, signals and exit codes."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from pigstate.errors import StateError
from pigstream.model.errors import PigstreamError

log = logging.getLogger("pigstream")


@contextmanager
def reporting_errors() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("pigstream: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    except (PigstreamError, StateError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory; nothing since the last commit was written")
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in Polars is not an Exception
        if os.environ.get("PIGSTREAM_DEBUG"):
            raise
        summary = f"{type(error).__name__}: {str(error)[-500:]}"
        sys.exit(f"error: a bug in pigstream: {summary}\n  hint: PIGSTREAM_DEBUG=1 shows where")


def stop_on_signals() -> threading.Event:
    """The first SIGTERM or Ctrl-C asks the job to stop. A second one ends the process at once."""
    stopping = threading.Event()

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        # Not here: the main thread may be inside the event's own lock.
        threading.Thread(target=stopping.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return stopping
