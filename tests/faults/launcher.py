"""Imports pigstream once, then forks a real `pigstream run` for each order on its socket.

An order comes with a socket, which becomes the run's stdout and stderr. Lines on it that start
with @ are events for the harness.
"""

import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress

from tests.faults import sabotage, steps

IMPORTED = ["cli.commands", "api", "connectors.kafka.source", "connectors.kafka.sink"]


def run(order, output):
    from pigstream.cli.main import main

    os.dup2(output, 1)
    os.dup2(output, 2)
    faulthandler.register(signal.SIGUSR1)
    steps.tell("pid", os.getpid())
    if order.get("disturbed"):
        steps.hurry()
        steps.arm(order.get("trap"))
        if name := order.get("sabotage"):
            getattr(sabotage, name)()
    sys.argv = ["pigstream", *order["arguments"]]
    try:
        main()
    except SystemExit as ending:
        return ending.code or 0
    return 0


def serve(orders):
    outputs = {}
    try:
        while True:
            if select.select([orders], [], [], 0.02)[0]:
                order, sockets, _, _ = socket.recv_fds(orders, 1 << 16, 1)
                if not order:
                    return
                if not (pid := os.fork()):
                    status = 70
                    try:
                        status = run(json.loads(order), sockets[0])
                    except BaseException:
                        traceback.print_exc()
                    finally:
                        os._exit(status)
                outputs[pid] = sockets[0]
            for pid in list(outputs):
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    with suppress(OSError):
                        steps.tell("exit", os.waitstatus_to_exitcode(ended[1]), to=outputs[pid])
                    os.close(outputs.pop(pid))
    finally:
        for pid in outputs:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


if __name__ == "__main__":
    steps.wrap()
    for module in IMPORTED:
        importlib.import_module(f"pigstream.{module}")
    gc.freeze()
    serve(socket.socket(fileno=0))
