"""The HBase store on real HBase. test_journal.py has what holds for both stores."""

import logging
import random
import socket
import subprocess
import sys
import uuid
from contextlib import closing

import polars as pl
import pytest

from pigstate.errors import Fenced, StateError
from pigstate.hbase import CELL_BYTES, HBaseStores
from pigstate.journal import Journal
from pigstream.model.errors import Fault
from pigstream.runtime.stores import stores_at
from tests.support import services
from tests.support.proxy import Proxy

COUNTS = """
    words = LOAD 'in' USING FileStream() AS (word:chararray);
    STORE words INTO 'seen' USING WindowHbaseStore('f');
    seen = LOAD 'seen,-9,0' USING WindowHbaseStore('f') AS (word, n);
    total = FOREACH (GROUP seen ALL) GENERATE SUM(seen.n);
    STORE total INTO 'out';
"""
TOTALS = [str(2 * sum(n - 9 <= file <= n for file in range(6))) for n in range(15)]


@pytest.fixture
def proxy(hbase):
    with closing(Proxy(hbase.address)) as proxy:
        proxy.state = f"hbase://{proxy.address}/{uuid.uuid4().hex}"
        yield proxy


@pytest.fixture
def store(proxy):
    with closing(HBaseStores(proxy.state).open("job", create=True)) as store:
        yield store


@pytest.fixture
def count(work, proxy, monkeypatch):
    monkeypatch.setattr("pigstream.runtime.jobs.PAUSES_AFTER_FAULTS", (0, 0))
    for number in range(6):
        work.write(f"in/{number}", "a\nb\n")
    return lambda: work.run(COUNTS, name="job", state=proxy.state)


def owner(store):
    journal = Journal(store)
    journal.take_over()
    return journal


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("method", ["mutateRows", "checkAndPut"])
def test_a_write_on_a_dropped_connection_counts_once(proxy, store, method, moment):
    journal = owner(store)
    blob = journal.add("s", 1, 1, pl.DataFrame({"n": [1]}))
    proxy.cut_once(method, moment)
    journal.commit({"at": 1})
    journal.commit({"at": 2})
    assert proxy.cuts == {(method, moment): 1}
    reader = Journal(store)
    assert (reader.blobs("s"), reader.load(blob).item(), reader.progress) == ([blob], 1, {"at": 2})


def test_a_job_is_exact_while_connections_keep_dropping(work, proxy, count):
    rng = random.Random(1)
    proxy.cut = lambda method, moment: method != "getTableNames" and rng.random() < 0.2
    count()
    assert proxy.cuts.total() > 3
    assert work.lines() == TOTALS


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_cut_scan_resumes_after_its_last_row(proxy, store, moment):
    names = [f"1/{number:05}" for number in range(9000)]
    store.put(dict.fromkeys(names, b"x"))
    proxy.cut_once("scannerGetList", moment, skip=2)
    assert store.names() == names
    assert (proxy.cuts.total(), proxy.calls["scannerOpenWithScan"]) == (1, 2)


def test_a_commit_of_10_000_keys_takes_two_calls_and_a_stale_one_is_fenced(proxy, store):
    stale, journal = owner(store), owner(store)
    keys = pl.DataFrame({"key": [f"key {n}" for n in range(10_000)], "count": 1})
    journal.add("s", 1, 1, keys)
    proxy.calls.clear()
    journal.commit({})
    assert proxy.calls == {"mutateRows": 1, "checkAndPut": 1}
    stale.add("s", 1, 1, keys)
    proxy.cut_once("checkAndPut", "after")
    with pytest.raises(Fenced):
        stale.commit({})
    assert Journal(store).blobs("s") == journal.blobs("s")


@pytest.mark.parametrize("skip", range(4))
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_store_that_is_away_for_a_while_costs_an_epoch(
    work, proxy, count, monkeypatch, caplog, moment, skip
):
    """The outcome of a commit, or of a takeover after it, is unknown until the store is back."""
    monkeypatch.setattr("pigstate.gateway.RETRY_SECONDS", 0)
    monkeypatch.setattr("pigstream.runtime.coordinator.COMMIT_SECONDS", 0)
    cuts = iter([False] * (1 + skip) + [True] * 4)  # a call is tried twice
    proxy.cut = lambda *call: call == ("checkAndPut", moment) and next(cuts, False)
    with caplog.at_level(logging.INFO, "pigstream"):
        count()
    assert "is away" in caplog.text and "taken over" not in caplog.text
    assert work.lines() == TOTALS


def test_a_store_that_stays_away_ends_the_job_and_a_rerun_is_exact(work, proxy, count, monkeypatch):
    monkeypatch.setattr("pigstate.gateway.RETRY_SECONDS", 0)
    proxy.cut = lambda method, moment: proxy.calls["checkAndPut"] > 2
    with pytest.raises(Fault, match=f"HBase at {proxy.address} is away(?s:.*)run the job again"):
        count()
    proxy.cut = lambda method, moment: False
    count()
    count()
    assert work.lines() == TOTALS


@pytest.mark.parametrize("size", [0, 1, CELL_BYTES, CELL_BYTES + 1, 17 * CELL_BYTES, 30_000_000])
def test_a_blob_of_any_size_comes_back(store, size):
    blobs = {"1/a": b"a", "1/b": random.Random(size).randbytes(size), "1/c": b"c"}
    store.put(blobs)
    assert store.get([*blobs, "1/d"]) == blobs
    store.delete(["1/b"])
    assert (store.names(), store.get(["1/b"])) == (["1/a", "1/c"], {})


@pytest.mark.parametrize("cell", ["d:0", "d:2", "s:cells"])
def test_a_missing_or_changed_cell_is_named(hbase, store, cell):
    journal = owner(store)
    series = uuid.uuid4().hex
    blob = journal.add(series, 1, 1, pl.DataFrame([[random.Random(0).randbytes(3 * CELL_BYTES)]]))
    journal.commit({})
    with hbase.connect() as connection:
        table = connection.table("pigstream")
        ((row, _),) = table.scan(columns=["s"], filter=f"RowFilter(=, 'substring:{series}')")
        table.put(row, {cell: "1"})
        with pytest.raises(StateError, match=f"{blob.name} fails its checksum"):
            journal.load(blob)
        table.delete(row, [cell])
        with pytest.raises(StateError, match=f"the cell {cell} of {blob.name} is missing"):
            journal.load(blob)


def test_jobs_of_any_name_are_kept_apart(state):
    stores, names = stores_at(state), ["a", "a/", "a/1", "a0", "../a", "é ü", "'); --", "*", ".x"]
    for name in names:
        with closing(stores.open(name, create=True)) as store:
            assert (store.head(), store.names()) == (None, [])
            owner(store).commit({"name": name})
    assert sorted(stores.jobs()) == sorted(names)
    assert stores_at(f"{state}/a").jobs() == []
    for name in names:
        with closing(stores.open(name, create=False)) as store:
            assert Journal(store).progress == {"name": name}


def test_a_wrong_port_fails_at_start_up_with_the_likely_cause(hbase, monkeypatch):
    monkeypatch.setattr("pigstate.gateway.START_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for address, cause in {
            f"127.0.0.1:{services.free_port()}": "nothing answers there",
            hbase.zookeeper: "ZooKeeper's port",
            f"127.0.0.1:{silent.getsockname()[1]}": "Kerberos",
        }.items():
            with pytest.raises(StateError, match=f"cannot reach HBase at {address}\n.*{cause}"):
                HBaseStores(f"hbase://{address}").open("job", create=True)


@pytest.mark.slow
def test_a_framed_compact_gateway_is_recognised_and_works(hbase, monkeypatch):
    with hbase.gateway("-f", "-c") as gateway:
        url, options = f"hbase://{gateway.address}/framed", "?transport=framed&protocol=compact"
        monkeypatch.setattr("pigstate.gateway.START_SECONDS", 60)  # for the JVM to warm up
        with closing(HBaseStores(url + options).open("job", create=True)) as store:
            store.put(blobs := {f"1/{uuid.uuid4()}": random.Random(0).randbytes(12_000_000)})
            assert store.get(list(blobs)) == blobs
        monkeypatch.undo()
        with pytest.raises(StateError, match=f"end the address with .{options[1:]}"):
            HBaseStores(url).jobs()


def test_another_programs_table_is_left_alone(hbase):
    with hbase.connect() as connection:
        connection.create_table(name := uuid.uuid4().hex, {"d": {}})
    with pytest.raises(StateError, match="is not pigstream's"):
        HBaseStores(f"hbase://{hbase.address}?table={name}").open("job", create=True)


@pytest.mark.parametrize(
    "url", ["", ":1", "h:port", "h:99999", "h:1?x=1", "h:1?transport=http", "[", "me:secret@h:1"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(StateError, match=r"not of the form|cannot have|no user") as raised:
        HBaseStores(f"hbase://{url}")
    assert "secret" not in str(raised.value)


def test_without_happybase_the_extra_is_named(work):
    work.write("job.pig", COUNTS)
    program = "import sys; sys.modules['happybase'] = None; import pigstream.__main__"
    arguments = ["run", "job.pig", "--state", f"hbase://127.0.0.1:{services.free_port()}"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], stderr=-1, text=True)
    assert done.returncode == 1 and "pip install 'pigstream[hbase]'" in done.stderr


def test_run_says_which_store_it_uses(work, state, caplog):
    work.write("in/0", "a\n")
    with caplog.at_level(logging.INFO, "pigstream"):
        work.run(COUNTS, name="job", state=state)
    on_hbase = state.startswith("hbase://")
    assert ("HBase at 127.0.0.1" if on_hbase else "the embedded store at") in caplog.text
    assert ("--state hbase://" in caplog.text) != on_hbase
