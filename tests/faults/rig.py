"""What faults are done to: processes, a broker and disks."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import services
from tests.support.broker import Broker, eventually


class Launcher:
    def __init__(self, folder):
        self._orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PIGSTREAM_")}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.faults.launcher"],
                stdin=theirs.fileno(),
                cwd=Path(__file__).parents[2],
                env=environment | {"TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"},
            )

    def start(self, **order):
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._orders, [json.dumps(order).encode()], [theirs.fileno()])
        return Run(ours)

    def close(self):
        self._orders.close()
        self._process.wait()


class Run:
    """One `pigstream run`."""

    def __init__(self, output):
        self.events, self.log = defaultdict(list), ""
        threading.Thread(target=self._listen, args=[output], daemon=True).start()

    @property
    def status(self):
        return next(iter(self.events["exit"]), None)

    @property
    def ended(self):
        return self.status is not None

    def signal(self, number):
        eventually(lambda: self.events["pid"])
        if not self.ended:
            with suppress(ProcessLookupError):
                os.kill(self.events["pid"][0], number)

    def _listen(self, output):
        with output, output.makefile(errors="replace") as lines:
            for line in lines:
                text, marked, event = line.partition('@["')
                self.log += text
                if marked:
                    name, value = json.loads(f'["{event}')
                    self.events[name].append(value)


class Restartable(Broker):
    def __init__(self, server):
        super().__init__(server)
        self.changes = 0
        """Odd while it is down."""
        self.lock = threading.Lock()
        """Held while it restarts."""

    def restart(self, once_dead):
        """`kill -9`, and the same command again."""
        with self.lock:
            self.changes += 1
            self.kill()
            once_dead()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self.server.process = subprocess.Popen(self.server.process.args, **quiet)
            eventually(self._serves, 180)
            self.changes += 1

    def kill(self):
        self.server.process.kill()
        self.server.process.wait()

    def _serves(self):
        assert self.server.process.poll() is None, "the broker did not start again"
        with suppress(Exception):
            topics = self.admin.list_topics(timeout=1).topics.values()
            return topics and all(p.leader >= 0 for t in topics for p in t.partitions.values())


@contextmanager
def restartable_broker():
    # A broker that comes back is turned away until its old session has run out.
    with services.kafka(broker_session_timeout_ms=5000, broker_heartbeat_interval_ms=500) as server:
        broker = Restartable(server)
        try:
            yield broker
        finally:
            broker.kill()


@contextmanager
def small_disk(folder, wanted=True):
    """Yields whether the folder is a file system of its own, which takes the right to mount."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder]
    mounted = False
    with suppress(FileNotFoundError):
        mounted = wanted and subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
