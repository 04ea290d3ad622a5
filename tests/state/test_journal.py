import sqlite3

import polars as pl
import pytest

from pigstate.errors import Fenced, StateError
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstate.window import Window


@pytest.fixture
def store(tmp_path):
    store = SqliteStore(tmp_path / "job.sqlite")
    yield store
    store.close()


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


def test_the_store_does_not_grow_with_the_number_of_commits(store):
    journal = owner(store)
    for number in range(200):
        journal.add("s", number, number, frame(number))
        for blob in journal.blobs("s")[:-3]:
            journal.drop(blob)
        journal.commit({})
        assert len(store.names()) < 25
    assert held(store)[0] == [197, 198, 199]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM blobs", "is missing"),
        ("UPDATE blobs SET data = substr(data, 1, length(data) - 1)", "checksum"),
        ("UPDATE blobs SET data = x''", "checksum"),
        ("UPDATE blobs SET data = x'504947530200000000000000'", "needs a newer pigstream"),
    ],
)
@pytest.mark.parametrize("which", ["%/s/%", "%manifest"])
def test_damage_is_named_and_never_read_as_empty(store, damage, message, which):
    journal = owner(store)
    journal.add("s", 1, 1, frame(1))
    journal.commit({})
    with sqlite3.connect(store.path) as db:
        db.execute(f"{damage} WHERE name LIKE ?", [which])
    with pytest.raises(StateError, match=message):
        held(store)


def test_a_window_reads_forgets_and_reopens(store, monkeypatch):
    monkeypatch.setattr("pigstate.window.BLOB_ROWS", 2)
    journal = owner(store)
    window = Window(journal, "w", pl.Schema())
    window.append(frame(5, 1, 2, 2, 9, 5, 12))
    window.forget(before=5)
    journal.commit({})

    window = Window(Journal(store), "w", pl.Schema({"added": pl.String}))
    assert window.read(0, 9).rows() == [(5, None), (5, None), (9, None)]
    assert [window.next_pane(batch) for batch in (0, 6, 10, 13)] == [5, 9, 12, None]
    assert window.rows(5, 5) == 2
