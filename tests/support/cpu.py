import os
import time
from pathlib import Path

import pytest


def share_of_a_core(process, trickle, times=5, every=2):
    """The CPU time that a process takes while `trickle` is called now and then."""
    if not (stat := Path(f"/proc/{process.pid}/stat")).exists():
        pytest.skip("CPU time is read from /proc")

    def seconds():
        return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    before, began = seconds(), time.monotonic()
    for _ in range(times):
        trickle()
        time.sleep(every)
    return (seconds() - before) / (time.monotonic() - began)
