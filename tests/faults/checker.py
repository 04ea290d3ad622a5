"""Judges a job by what it committed and wrote. It imports nothing from pigstream or pigstate."""

from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress

import polars as pl

from tests.faults.stored import Commit, Gone, head_in

RANGE, GAP = 9, 3
"""In batches: how far back job.pig's window `recent` and its sessions surely reach."""


class Violation(AssertionError):
    pass


def require(holds, message):
    if not holds:
        raise Violation(message)


class Watch:
    """Follows a running job's commits. `reached` has, for each partition and offset, the latest
    batch of any row up to there."""

    def __init__(self, store, reached):
        self._store, self._reached, self._cell = store, reached, None
        self.epoch = self.next = self.read = self.commits = 0
        self._offsets = defaultdict(lambda: (0, 0))

    def look(self):
        with suppress(Gone):
            if (cell := self._store.head()) and cell != self._cell:
                was, self.epoch = self.epoch, head_in(cell)["epoch"]
                require(self.epoch >= was, f"the head went back from epoch {was} to {self.epoch}")
                commit = Commit(self._store, cell)
                self._check(commit.progress, commit.open_runs())
                self._cell, self.commits = cell, self.commits + 1

    def _check(self, progress, runs):
        batch, read = progress["next"] or 0, 0
        require(batch >= self.next, f"the job went back from batch {self.next} to {batch}")
        for lane, cursor in progress["cursors"].items():
            placed = cursor["offset"]
            done = min((run["offset"] for run in runs if run["lane"] == lane), default=placed)
            was = self._offsets[lane]
            require(done >= was[0] and placed >= was[1], f"{lane} went back from {was}")
            due = bisect_left(self._reached[lane], batch)  # the first row of an open batch
            require(done <= due, f"{lane} would skip offsets {due} to {done - 1}")
            require(done >= due, f"{lane} would repeat offsets {done} to {due - 1}")
            self._offsets[lane], read = (done, placed), read + placed
        counted = progress["totals"].get("read", 0)
        require(counted == read, f"{counted} rows are counted for {read} offsets")
        self.next, self.read = batch, read


def state_of(store):
    """What a stopped job's state means, however its blobs happen to be packed. A view's snapshot
    is judged by what the job writes from it."""
    commit, series = Commit(store, store.head()), defaultdict(list)
    for blob in commit.blobs():
        series[blob["series"]].append(blob)

    def rows(prefix, last=None):
        found = commit.rows(b for name in series if name.startswith(prefix) for b in series[name])
        return [r for r in found if last is None or r["batch"] >= commit.progress["next"] - last]

    def standing(prefix, gone):
        found = rows(prefix)
        key = next((column for column in found[0] if "user" in column), None) if found else None
        last = {row[key]: row for row in found}
        return [{**row, "batch": None} for row in last.values() if not row[gone]]

    rejects = rows("rejects")  # numbered as they came, which differs from run to run
    numbers = sorted(reject.pop("number") for reject in rejects)
    require(numbers == list(range(1, len(rejects) + 1)), "the rejects are misnumbered")
    totals = commit.progress["totals"]
    meanings = {
        "the window ever": rows("window/ever"),
        "the window recent": rows("window/recent", RANGE),
        "the table": standing("table/", "deleted"),
        "the open sessions": rows("session/", GAP),
        "the rows last written": standing("written/", "gone"),
        "the rejects": rejects,
        "the counts": [{name: totals.get(name) for name in ("read", "rejected", "written")}],
    }
    return {what: [tuple(row.values()) for row in found] for what, found in meanings.items()}


def output_of(messages, name, folder):
    """`messages` gives what a read_committed consumer finds in a topic."""
    changes, seen = [], Counter()
    for message in messages(f"{name}-changes"):  # each key's changes must come in order
        seen[message.key()] += 1
        changes.append((message.key(), seen[message.key()], message.value()))
    left = [str(path) for path in folder.rglob(".pigstream.*")]
    require(not left, f"unfinished files are left: {left}")
    return {
        "the topic of rows": [message.value() for message in messages(f"{name}-rows")],
        "the topic of changes": changes,
        "the text folder": [x for f in _files(folder / "text") for x in f.read_text().splitlines()],
        "the Parquet folder": [
            (file.parent.name, *row)
            for file in _files(folder / "parquet")
            for row in pl.read_parquet(file).rows()
        ],
    }


def _files(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [file for file in files if not file.name.startswith((".", "_"))]


def compare(found, expected):
    """Returns how many rows agree."""
    for what, rows in expected.items():
        require(rows, f"the undisturbed run has nothing in {what}")
        ours, theirs = Counter(found[what]), Counter(rows)
        lost, extra = theirs - ours, ours - theirs
        require(
            ours == theirs,
            f"{what}: {lost.total()} rows lost, such as {list(lost)[:3]}, "
            f"and {extra.total()} repeated or wrong, such as {list(extra)[:3]}",
        )
    return sum(map(len, expected.values()))


def check_blobs(store):
    commit = Commit(store, store.head())
    named = {*commit.manifests, *(blob["name"] for blob in commit.blobs())}
    require(store.names() == named, f"blobs are left over or lost: {store.names() ^ named}")


def check_restarts(store, least, most, causes):
    """Between `least` and `most` epochs began to read. `causes` are the fewest of each."""
    counted = Counter(Commit(store, store.head()).progress["restarts"])
    require(least <= counted.total() + 1 <= most, f"{least} to {most} starts, but {counted}")
    require(counted >= causes, f"the restarts' causes are {counted}, short of {causes}")
    return counted
