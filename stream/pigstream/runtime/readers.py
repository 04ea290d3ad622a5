"""Where reading tasks run: in this process, or in others that share out the cores."""

import os
import queue
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from pigstream.model.errors import Fault
from pigstream.runtime.program import Program
from pigstream.runtime.settings import wall_clock
from pigstream.runtime.wire import receive, send
from pigstream.topology.bolts import Topology
from pigstream.topology.counting import Cutter
from pigstream.topology.tasks import Assignment, Orders, ReadTask, Report


class Readers(Protocol):
    def poll(self, orders: Orders) -> list[Report]:
        """Returns soon, even if there is nothing to report."""

    def close(self) -> None: ...


def cores() -> int:
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return len(usable) if usable else os.cpu_count() or 1


class Inline:
    def __init__(
        self,
        topology: Topology,
        assignments: Sequence[Assignment],
        now: Callable[[], int] = wall_clock,
        cutter: Cutter | None = None,
    ) -> None:
        self._tasks = [ReadTask(topology, assignment, now, cutter) for assignment in assignments]
        self._counting = cutter is not None

    @property
    def finished(self) -> bool:
        return all(task.finished for task in self._tasks)

    def poll(self, orders: Orders) -> list[Report]:
        tasks = [task for task in self._tasks if not task.finished]
        if self._counting:  # bounded sources take turns, so that every run cuts them alike
            waiting = [task for task in tasks if not task.timing.live][1:]
            tasks = [task for task in tasks if task not in waiting]
        return [task.run(orders) for task in tasks]

    def close(self) -> None:
        for task in self._tasks:
            task.close()


class Spawned:
    """Each process reads ahead, by up to a few chunks, while the coordinator is busy."""

    def __init__(self, program: Program, shares: Sequence[Sequence[Assignment]]) -> None:
        self._orders = Orders(shares[0][0].first_open)
        self._replies: queue.Queue[list[Report] | BaseException] = queue.Queue(2 * len(shares))
        self._closed = False
        threads = str(max(1, cores() // len(shares)))
        environment = {**os.environ, "POLARS_MAX_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
        self._processes = []
        for share in shares:
            ours, theirs = socket.socketpair()
            with theirs:
                command = [sys.executable, "-P", "-m", "pigstream.runtime.worker"]
                process = subprocess.Popen(
                    command, stdin=theirs.fileno(), stdout=2, env=environment
                )
            self._processes.append(process)
            greeting = (sys.path, program.recipe, program.fingerprint, share)
            threading.Thread(target=self._relay, args=[ours, greeting], daemon=True).start()

    def poll(self, orders: Orders) -> list[Report]:
        self._orders = orders
        reports: list[Report] = []
        with suppress(queue.Empty):
            for _ in range(self._replies.maxsize):
                reply = self._replies.get(block=not reports, timeout=0.1)
                if isinstance(reply, BaseException):
                    raise reply
                reports += reply
        return reports

    def close(self) -> None:
        self._closed = True
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()

    def _relay(self, connection: socket.socket, greeting: object) -> None:
        with connection:
            try:
                send(connection, greeting)
                while not self._closed:
                    send(connection, self._orders)
                    if (reply := receive(connection)) is None:
                        return
                    self._deliver(reply)
            except (EOFError, OSError):
                self._deliver(Fault("a reading process died"))

    def _deliver(self, reply: list[Report] | BaseException) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._replies.put(reply, timeout=0.5)
        return None
