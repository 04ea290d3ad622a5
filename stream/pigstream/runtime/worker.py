"""A spawned reading process. It ends when its coordinator does."""

import gc
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress

from pigstream.model.errors import EngineBug, JobError, PigstreamError
from pigstream.runtime.program import Program
from pigstream.runtime.readers import Inline
from pigstream.runtime.wire import receive, send


def serve(connection: socket.socket) -> None:
    path, recipe, fingerprint, assignments = receive(connection)
    sys.path[:] = path
    try:
        program = Program(recipe)
        if program.fingerprint != fingerprint:
            raise JobError("a UDF file has changed since the job started", "run the job again")
        readers = Inline(program.topology, assignments)
        gc.freeze()
        while True:
            orders = receive(connection)
            send(connection, None if readers.finished else readers.poll(orders))
    except (PigstreamError, MemoryError, OSError) as error:
        send(connection, error)
    except Exception:
        send(connection, EngineBug(traceback.format_exc()))
    while True:  # so that the coordinator reads the error, and not just that we died
        receive(connection)


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group, but only the coordinator knows when it is done.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        serve(socket.socket(fileno=0))
    sys.stdout.flush()
    os._exit(0)  # Kafka's client would wait for its threads
