"""Inside a run: names the steps of the commit and of publication, and springs a trap at one.

It wraps the stores, Kafka's producer and `os`, so the product needs no hooks.
"""

import json
import os
import re
import resource
import signal
import stat
import subprocess
import threading
from contextlib import nullcontext, suppress

RECOVERY = ["takeover", "sweep", "load", "first commit", "transactions.init"]
COMMIT = ["blobs", "head", "garbage"]
TRANSACTION = ["transaction.begin", "transaction.offsets", "transaction.commit"]
FILE = ["file.sync", "folder.sync", "roll.mark", "file.rename", "roll.done", "leftover.remove"]

_RENAMES = {
    r"part-.*": "file.rename",
    r"\.pigstream-\w+-\d+": "roll.mark",
    r".*\.done": "roll.done",
    r"\.old": "leftover.remove",
}

_trap = None
_in_store = threading.RLock()
_taking_over = _starting = _has_output = False


def around(steps):
    return [f"{moment} {step}" for step in steps for moment in ("before", "after")]


def tell(event, value=None, to=2):
    os.write(to, f"@{json.dumps([event, value])}\n".encode())


def arm(trap):
    """`trap` has the `action`, its `step`, and how often to `skip` that step first."""
    global _trap
    _trap = trap


def hurry():
    """What a job does every few seconds or 10,000 rows must happen in its short life here."""
    from pigstate import journal
    from pigstream.runtime import jobs
    from pigstream.topology.state import keeper

    for module, name, value in [
        (journal, "GRACE_SECONDS", 0),
        (jobs, "PAUSES_AFTER_FAULTS", (0.05, 1)),
        (keeper, "SPARE_ROWS", 200),
    ]:
        assert hasattr(module, name), name
        setattr(module, name, value)


def _reach(step):
    global _trap
    if step.endswith(("first commit", "transaction.commit")):
        tell(step)
    if (trap := _trap) and trap["step"] == step:
        trap["skip"] -= 1
        if trap["skip"] < 0:
            _trap = None
            _ACTIONS[trap["action"]](trap)


def _kill(trap):
    tell("fired")
    os.kill(os.getpid(), signal.SIGKILL)


def _pause(trap):
    with _in_store:  # nobody can take over from a process that holds SQLite's write lock
        tell("fired")
        signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def _fill(trap):
    if trap["filler"]:
        with suppress(OSError), open(trap["filler"], "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    tell("fired")


_ACTIONS = {"kill": _kill, "pause": _pause, "fill": _fill}


def _wrap(owner, method, step_of, lock=None):
    """`step_of` is a step's name, or a function of the call's arguments that gives one or None."""
    real = getattr(owner, method)

    def wrapped(*arguments, **named):
        step = step_of(*arguments) if callable(step_of) else step_of
        _reach(f"before {step}")
        with lock or nullcontext():
            result = real(*arguments, **named)
        if result is not False:  # a swap that was refused
            _reach(f"after {step}")
        return result

    setattr(owner, method, wrapped)


def wrap():
    """Before pigstream is imported."""
    _wrap_kafka()
    _wrap_stores()
    _wrap_files()

    class Popen(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if "pigstream.runtime.worker" in command:
                tell("reader", self.pid)

    subprocess.Popen = Popen


def _wrap_files():
    def sync(descriptor):
        file = os.fstat(descriptor)
        return "folder.sync" if stat.S_ISDIR(file.st_mode) else file.st_size and "file.sync"

    def rename(_, target):
        name = os.path.basename(target)
        return next((step for to, step in _RENAMES.items() if re.fullmatch(to, name)), None)

    _wrap(os, "fsync", sync)
    _wrap(os, "rename", rename)
    _wrap(os, "replace", rename)


def _wrap_kafka():
    import confluent_kafka

    class Producer(confluent_kafka.Producer):
        pass

    def sent(producer, *_):
        if _trap and _trap["step"] == "before transaction.offsets":
            producer.flush(10)  # so that the fault leaves records in the log
        return "transaction.offsets"

    _wrap(Producer, "init_transactions", "transactions.init")
    _wrap(Producer, "begin_transaction", "transaction.begin")
    _wrap(Producer, "send_offsets_to_transaction", sent)
    _wrap(Producer, "commit_transaction", "transaction.commit")
    confluent_kafka.Producer = Producer


def _wrap_stores():
    from pigstate.hbase import HBaseStore
    from pigstate.journal import Journal
    from pigstate.sqlite import SqliteStore

    take_over = Journal.take_over

    def taking_over(journal):
        global _taking_over, _starting
        _taking_over = _starting = True
        try:
            take_over(journal)
        finally:
            _taking_over = False

    def put(store, blobs):
        global _has_output
        _has_output = any("/output/" in name for name in blobs)
        return "blobs" if _has_output else None

    def swap(*_):
        global _starting
        if _taking_over:
            return "takeover"
        first, _starting = _starting, False
        return "first commit" if first else "head" if _has_output else None

    def delete(store, names):
        return "sweep" if _taking_over else "garbage" if names else None

    def get(store, names):
        return "load" if any("/window/" in name for name in names) else None

    Journal.take_over = taking_over
    for store in (SqliteStore, HBaseStore):
        for step_of in (put, swap, delete, get):
            _wrap(store, step_of.__name__, step_of, _in_store)
