"""What a process and its children use, from Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path


def family(pid):
    found = [pid]
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                found += [p for child in children.read_text().split() for p in family(int(child))]
    return found


def memory(pid):
    """Resident bytes. Libraries count once in each process."""
    pages = 0
    for each in family(pid):
        with suppress(OSError):
            pages += int(Path(f"/proc/{each}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def cpu_seconds(pid):
    stats = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2] for each in family(pid))
    ticks = sum(int(count) for stat in stats for count in stat.split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")
