"""A script with no stream is one batch, and each of its outputs is one query."""

import threading

import polars as pl

from pigstream.model.errors import JobError, located
from pigstream.operators.scope import Scope
from pigstream.plan.nodes import Store
from pigstream.topology.bolts import Topology
from pigstream.topology.flow import Flow
from pigstream.topology.rejects import Rejects


def run_once(topology: Topology, stopping: threading.Event) -> None:
    stores = topology.plan.all(Store)
    for store in stores:
        with located(store.origin.place):
            store.sink.check(None)
    flow = Flow(topology, Scope.static(0), Rejects(tolerated=None), {})
    for store in stores:
        with located(store.origin.place):
            if stopping.is_set():
                raise JobError("stopped before this was written")
            try:
                store.sink.write_all(flow.encoded(store).frame)
            except pl.exceptions.ComputeError as error:
                raise JobError(f"cannot compute {store.origin.alias}: {error}") from error
