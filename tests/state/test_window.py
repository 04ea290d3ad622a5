import random
from contextlib import closing

import polars as pl
import pytest

from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstate.window import Window

COLUMNS = pl.Schema({"value": pl.Int64})


@pytest.mark.parametrize("blob_rows", [3, 1000])
@pytest.mark.parametrize("kept", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_a_window_reads_as_a_list_does(tmp_path, monkeypatch, blob_rows, kept):
    monkeypatch.setattr("pigstate.window.BLOB_ROWS", blob_rows)
    monkeypatch.setattr("pigstate.window.CACHED_BYTES", 500)
    monkeypatch.setattr("pigstate.window.PACKED_BLOBS", 4)
    rng, rows, batch = random.Random(kept), [], -100
    with closing(SqliteStore(tmp_path / "store", durable=False)) as store:
        for step in range(150):
            if step % 20 == 0:
                journal = Journal(store)
                journal.take_over()
                window = Window(journal, "w", COLUMNS)
            start, batch = batch, batch + rng.choice([0, 1, 1, 9])
            added = [(rng.randint(start, batch), step) for _ in range(rng.choice([0, 1, 2, 7]))]
            window.append(pl.DataFrame(added, {"batch": pl.Int64, **COLUMNS}, orient="row"))
            rows += sorted(added)
            if (gone := window.forget(batch - kept)) is not None:
                assert gone < batch - kept
            journal.commit({})

            first = rng.randint(batch - kept, batch + 1)
            last = rng.randint(first - 1, batch + 1)
            wanted = [row for row in rows if first <= row[0] <= last]
            assert window.read(first, last).rows() == wanted
            assert window.rows(first, last) >= len(wanted)
            assert set(window.panes(first, last)) == {row[0] for row in wanted}
            assert window.next_pane(first) == min((b for b, _ in rows if b >= first), default=None)
            assert not wanted or window.last_pane(last) == wanted[-1][0]
        assert window.rows() < len(rows)
        journal.delete_garbage()
        assert sum("/w/" in name for name in store.names()) == len(journal.blobs("w"))
