"""What the command does as a process: logging, signals and exit codes."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

from pigstate.errors import StateError
from pigstream.model.errors import PigstreamError

log = logging.getLogger("pigstream")


@contextmanager
def reporting_errors(status_of: Callable[[BaseException], int] = lambda error: 1) -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("pigstream: %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False

    def fail(error: BaseException, message: object) -> NoReturn:
        print(f"error: {message}", file=sys.stderr)
        sys.exit(status_of(error))

    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the last flush
        sys.exit(1)
    except (PigstreamError, StateError, OSError) as error:
        fail(error, error)
    except MemoryError as error:
        fail(error, "out of memory; nothing since the last commit was written")
    except KeyboardInterrupt:
        log.info("interrupted")
        sys.exit(128 + signal.SIGINT)
    except SystemExit:
        raise
    except BaseException as error:  # a panic in Polars is not an Exception
        if os.environ.get("PIGSTREAM_DEBUG"):
            raise
        summary = f"{type(error).__name__}: {str(error)[-500:]}"
        fail(error, f"a bug in pigstream: {summary}\n  hint: PIGSTREAM_DEBUG=1 shows where")


def version() -> str:
    from importlib import metadata

    return f"pigstream {metadata.version('pigstream')}"


def interrupt_on_signals() -> None:
    """Ctrl-C and SIGTERM raise KeyboardInterrupt, even in a query. Call it before importing Polars.

    Polars hooks SIGINT to end a query, but knows nothing of SIGTERM, and Python runs no handler
    until a query returns. So a thread hears of SIGTERM through the wake-up pipe, and sends SIGINT.
    """
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda number, frame: None)

    def relay() -> None:
        while os.read(heard, 1)[0] != signal.SIGTERM:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=relay, daemon=True).start()


def stop_on_signals(stopping: threading.Event) -> None:
    """The first SIGTERM or Ctrl-C asks the job to stop. A second one ends the process at once."""
    signal.set_wakeup_fd(-1)

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        # Not here: the main thread may be inside the event's own lock.
        threading.Thread(target=stopping.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
