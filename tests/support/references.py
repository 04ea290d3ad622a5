"""Plain Python for what the example scripts should write. Input is (milliseconds, text) rows."""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime


def by_batch(rows, interval):
    batches = defaultdict(list)
    for time, value in rows:
        batches[time // interval].append(value)
    return batches


def tokens(text):
    return re.findall(r'[^ ",()*]+', text)


def iso(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def window(panes, first, last):
    """The counts of these batches added up, both ends included."""
    total = Counter()
    for batch, counts in panes.items():
        if first <= batch <= last:
            total.update(counts)
    return total
