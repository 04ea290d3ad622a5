"""A script with no stream, timed as Pig times it: STOREs queue up and then run together."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from pigstream.connectors.files.paths import file_errors, path_of
from pigstream.connectors.files.sink import FolderSink
from pigstream.language import syntax as s
from pigstream.language.commands import Command
from pigstream.language.macros import DEEPEST
from pigstream.model.errors import (
    DumpFailed,
    JobError,
    PigstreamError,
    ScriptError,
    StoresFailed,
    located,
)
from pigstream.operators.scope import Scope
from pigstream.plan.binder.script import loads_in
from pigstream.plan.graph import walk
from pigstream.plan.nodes import Output, Store
from pigstream.plan.rules.print_before_order import print_before_order
from pigstream.runtime.grunt import files
from pigstream.runtime.grunt.inspection import show
from pigstream.runtime.grunt.locations import may_read
from pigstream.runtime.program import Program
from pigstream.runtime.settings import Settings
from pigstream.topology.bolts import Topology
from pigstream.topology.flow import Flow
from pigstream.topology.rejects import Rejects

log = logging.getLogger("pigstream")


def write_together(topology: Topology) -> Iterator[JobError | None]:
    """Runs a queue of STOREs, and yields how each one ended."""
    rejects = Rejects(tolerated=None)
    flow = Flow(topology, Scope.static(0), rejects, {})
    for store in topology.plan.all(Store):
        place = store.origin.place
        try:
            with located(place), rejects.checking():
                store.sink.write_all(flow.encoded(store).frame)
                _keep_files(flow, store)
        except pl.exceptions.ComputeError as error:
            yield JobError(f"cannot compute {store.origin.alias}: {error}", place=place)
        except JobError as error:
            yield error
        else:
            yield None
    for line in rejects.failed_casts.lines():
        log.warning("%s", line)


def _keep_files(flow: Flow, store: Store) -> None:
    """As in Pig, a command's further outputs become folders in the one that is stored."""
    for node in walk([store]):
        for name, data in flow.kept_files.get(node, {}).items():
            if not isinstance(store.sink, FolderSink):
                raise JobError(f"the command's output {name} needs a STORE into a folder")
            with file_errors(f"write {name}"):
                folder = path_of(store.sink.name.removeprefix("file:")) / name
                folder.mkdir(exist_ok=True)
                (folder / "part-00000").write_bytes(data)


def run_once(program: Program, settings: Settings, stopping: threading.Event) -> None:
    run = _Run(settings, stopping)
    try:
        run.script(program, 0)
    except PigstreamError as error:
        if not isinstance(error, StoresFailed):
            for failure in run.failures:  # one of them may well be the cause
                log.error("%s", failure)
        raise
    if run.failures:
        raise StoresFailed(run.failures, run.written)


class _Run:
    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self._settings, self._stopping = settings, stopping
        self.failures: list[JobError] = []
        self.written = 0

    def script(self, program: Program, depth: int) -> None:
        queue: dict[s.Store, list[Output]] = {}
        loads: list[s.Load] = []
        _check_outputs(program, 0)
        for number, statement in enumerate(program.statements):
            loads += loads_in(statement)
            if _waits(statement, queue, loads):
                self._flush(program, queue)
            with located(statement.place):
                self._check_not_stopped()
                outputs = program.binder.outputs(number, statement)
                if isinstance(statement, s.Store):
                    queue[statement] = outputs
                elif isinstance(statement, s.Dump):
                    for error in filter(None, write_together(program.topology_of(outputs))):
                        raise DumpFailed(error.message, error.hint, error.place) from error
                elif isinstance(statement, Command):
                    self._command(program, number, statement, depth)
        self._flush(program, queue)

    def _command(self, program: Program, number: int, command: Command, depth: int) -> None:
        if not command.waits:
            show(program, number, command)
        elif command.name != "exec":
            files.run(command)
        elif command.operands:
            if depth >= DEEPEST:
                raise ScriptError(f"exec nests deeper than the limit of {DEEPEST} scripts")
            nested = program.nested(number, command, command.operands[0])
            if nested.plan.streams:
                raise ScriptError("exec cannot start a script with a stream", "use run")
            self.script(nested, depth + 1)
        if command.changes_files:
            _check_outputs(program, number + 1)

    def _flush(self, program: Program, queue: dict[s.Store, list[Output]]) -> None:
        outputs = [output for outputs in queue.values() for output in outputs]
        queue.clear()
        if not outputs:
            return
        stops = self._settings.stop_on_failure or program.settings.get("stop.on.failure") == "true"
        plan = print_before_order(replace(program.plan, outputs=tuple(outputs)))
        for number, error in enumerate(write_together(program.topology_of(plan.outputs)), 1):
            if error is None:
                self.written += 1
            elif str(error) not in map(str, self.failures):
                self.failures.append(error)
            if error and stops:
                raise StoresFailed(self.failures, self.written)
            if number < len(outputs):
                self._check_not_stopped()

    def _check_not_stopped(self) -> None:
        if self._stopping.is_set():
            raise JobError("stopped before the end of the script")


def _waits(statement: s.Statement, queue: dict[s.Store, list[Output]], loads: list[s.Load]) -> bool:
    """Whether the queue must run first. `loads` are the script's up to here."""
    if isinstance(statement, Command):
        return statement.waits
    if isinstance(statement, s.Store):
        last = list(queue)[-1:]
        same = any(store.location == statement.location for store in queue)
        return same or any(may_read(load, store) for store in last for load in loads)
    reads = (may_read(load, store) for load in loads_in(statement) for store in queue)
    return isinstance(statement, s.Dump) or any(reads)


def _check_outputs(program: Program, start: int) -> None:
    """Refuses those that exist, as far as the next command that might remove one."""
    for number, statement in enumerate(program.statements[start:], start):
        if isinstance(statement, Command) and statement.changes_files:
            return
        if isinstance(statement, s.Store):
            with located(statement.place):
                program.binder.sink(number, statement).check(None)
