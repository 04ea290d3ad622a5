import random
from collections import Counter
from contextlib import closing

import polars as pl
import pytest

from pigstate import records
from pigstate.errors import Fenced, MovedOn, StateError
from pigstate.journal import GRACE_SECONDS, SWEEP_SECONDS, Journal
from pigstate.sqlite import SqliteStore
from pigstate.window import Window
from pigstream.runtime.stores import stores_at


@pytest.fixture
def store(state):
    with closing(stores_at(state).open("job", create=True)) as store:
        yield store


@pytest.fixture
def embedded(tmp_path):
    with closing(SqliteStore(tmp_path / "job.sqlite")) as store:
        yield store


@pytest.fixture
def wait(monkeypatch):
    """Moves the journal's clock on by so many seconds."""
    waits = []
    monkeypatch.setattr("pigstate.journal.monotonic", lambda: sum(waits))
    return waits.append


class Counted:
    """A store that counts its calls, and the bytes that it is given."""

    def __init__(self, store):
        self.store, self.calls, self.written = store, Counter(), 0

    def __getattr__(self, method):
        self.calls[method] += 1
        return getattr(self.store, method)

    def put(self, blobs):
        self.written += sum(map(len, blobs.values()))
        self.store.put(blobs)


def owner(store):
    journal = Journal(store)
    journal.take_over()
    return journal


def frame(*numbers):
    return pl.DataFrame({"batch": numbers})


def held(store):
    journal = Journal(store)
    return [journal.load(blob).item() for blob in journal.blobs("s")], journal.progress


def test_only_what_is_committed_is_seen(store):
    journal = owner(store)
    first = journal.add("s", 1, 1, frame(1))
    journal.commit({"at": 1})
    journal.add("s", 2, 2, frame(2))
    journal.drop(first)
    assert held(store) == ([1], {"at": 1})
    journal.commit({"at": 2})
    assert held(store) == ([2], {"at": 2})


def test_a_deposed_owner_cannot_commit_and_its_blobs_are_swept(store):
    old = owner(store)
    old.add("s", 1, 1, frame(1))
    old.commit({})
    new = owner(store)
    assert new.instance == old.instance
    orphan = old.add("s", 2, 2, frame(2))
    with pytest.raises(Fenced):
        old.commit({})
    new.add("s", 2, 2, frame(20))
    new.commit({})
    assert held(store)[0] == [1, 20]
    assert orphan.name in store.names()
    owner(store)
    assert orphan.name not in store.names()


def test_taking_over_sees_a_commit_made_since_it_looked(store):
    old, new = owner(store), Journal(store)
    old.add("s", 1, 1, frame(1))
    old.commit({"at": 1})
    new.take_over()
    assert new.progress == {"at": 1}
    assert held(store)[0] == [1]


def test_what_a_deposed_owner_writes_later_is_swept_in_time(store, wait):
    old, new = owner(store), owner(store)
    orphan = old.add("s", 1, 1, frame(1))
    with pytest.raises(Fenced):
        old.commit({})
    new.add("s", 2, 2, frame(2))
    new.commit({})
    assert orphan.name in store.names()
    wait(SWEEP_SECONDS)
    new.commit({})
    assert orphan.name not in store.names()
    old.sweep()
    assert held(store)[0] == [2]


def test_an_owner_goes_on_from_its_own_epochs_but_not_from_anothers(store):
    first = owner(store)
    first.successor().take_over()
    first.successor().take_over()
    owner(store)
    with pytest.raises(Fenced):
        first.successor()


def test_the_store_does_not_grow_with_the_number_of_commits(store, wait):
    journal = owner(store)
    for number in range(100):
        journal.add("s", number, number, frame(number))
        for blob in journal.blobs("s")[:-3]:
            journal.drop(blob)
        wait(GRACE_SECONDS)
        journal.commit({})
        assert len(store.names()) < 25
    assert held(store)[0] == [97, 98, 99]


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_and_restarts_match_a_list(embedded, wait, seed):
    rng, journal, expected = random.Random(seed), owner(embedded), []
    for number in range(300):
        for _ in range(rng.choice([0, 1, 1, 1, 2, 12])):
            expected.append(journal.add("s", number, number, frame(number)))
        for blob in rng.sample(expected, min(len(expected), rng.choice([0, 0, 1, 7]))):
            expected.remove(blob)
            journal.drop(blob)
        if rng.random() < 0.1:
            journal.sweep()
        wait(rng.random() * GRACE_SECONDS)
        journal.commit({"at": number})
        assert Journal(embedded).blobs("s") == expected
        if rng.random() < 0.05:
            journal = owner(embedded)
    assert held(embedded) == ([blob.first for blob in expected], {"at": 299})


def test_commits_and_recovery_cost_no_more_among_100_000_blobs(tmp_path, monkeypatch):
    data, one = records.encode_frame(frame(1))[:10], frame(1)
    monkeypatch.setattr("pigstate.records.encode_frame", lambda _: data)
    costs = []
    for count in (100, 100_000):
        with closing(SqliteStore(tmp_path / str(count), durable=False)) as file:
            journal = owner(store := Counted(file))
            blobs = [journal.add("s", 0, 0, one) for _ in range(count)]
            journal.commit({})
            before = store.written
            for number in range(2000):
                journal.drop(blobs[number])
                blobs.append(journal.add("s", 0, 0, one))
                journal.commit({})
            costs.append(store.written - before)
            store.calls.clear()
            assert Journal(store).blobs("s") == blobs[2000:]
            assert store.calls == {"head": 1, "get": 2}
            journal.delete_garbage()
            assert len(file.names()) < count + 30
    assert costs[1] < 2 * costs[0]


def test_many_blobs_load_in_one_call(store):
    journal = owner(store)
    blobs = [journal.add("s", number, number, frame(number)) for number in range(300)]
    journal.commit({})
    reader = Journal(counted := Counted(store))
    counted.calls.clear()
    assert [loaded.item() for loaded in reader.load_all(blobs)] == list(range(300))
    assert counted.calls == {"get": 1}
    assert blobs[0].size == len(store.get([blobs[0].name])[blobs[0].name])


def test_the_file_levels_off_and_gives_space_back(embedded, wait):
    def size():
        return sum(file.stat().st_size for file in embedded.path.parent.glob("job.sqlite*"))

    journal, sizes = owner(embedded), []
    pane = pl.DataFrame({"data": [random.Random(0).randbytes(500_000)]})
    for number in range(150):
        journal.add("s", number, number, pane)
        for blob in journal.blobs("s")[:-30]:
            journal.drop(blob)
        wait(GRACE_SECONDS)
        journal.commit({})
        sizes.append(size())
    assert max(sizes[100:]) < 1.1 * max(sizes[:100]) < 45e6
    for blob in journal.blobs("s"):
        journal.drop(blob)
    journal.commit({})
    journal.delete_garbage()
    assert embedded.path.stat().st_size < 2e6


def test_a_reader_keeps_its_commit_for_a_while_and_is_never_told_of_damage(store, wait):
    journal = owner(store)
    blob = journal.add("s", 1, 1, frame(1))
    journal.commit({})
    reader = Journal(store)
    journal.drop(blob)
    wait(GRACE_SECONDS)
    journal.commit({})
    assert reader.load(blob).item() == 1
    wait(GRACE_SECONDS)
    journal.commit({})
    with pytest.raises(MovedOn):
        reader.load(blob)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: None, "is missing"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: b"", "checksum"),
        (lambda data: records.seal(b"other"), "cannot be read"),
        (lambda data: records.encode_frame(frame()), "is not the blob|cannot be read"),
        (lambda data: data[:4] + b"\xff" + data[5:], "needs a newer pigstream"),
    ],
)
@pytest.mark.parametrize("which", ["1/0/s/1-1", "1/1/manifest", "1/2/manifest"])
def test_damage_is_named_and_never_read_as_empty(store, damage, message, which):
    journal = owner(store)
    journal.add("s", 1, 1, frame(1))
    journal.commit({})
    journal.commit({})
    damaged = damage(store.get([which])[which])
    if damaged is None or isinstance(store, SqliteStore):
        store.delete([which])
    if damaged is not None:
        store.put({which: damaged})
    with pytest.raises(StateError, match=f"{which} .*({message})"):
        held(store)


def test_a_window_reads_forgets_and_reopens(store, monkeypatch):
    monkeypatch.setattr("pigstate.window.BLOB_ROWS", 2)
    journal = owner(store)
    window = Window(journal, "w", pl.Schema())
    window.append(frame(5, 1, 2, 9, 5, 12))
    window.forget(before=5)
    journal.commit({})

    window = Window(Journal(store), "w", pl.Schema({"added": pl.String}))
    assert window.read(0, 9).rows() == [(5, None), (5, None), (9, None)]
    assert [window.next_pane(batch) for batch in (0, 6, 10, 13)] == [5, 9, 12, None]
    assert window.rows(5, 5) == 2
