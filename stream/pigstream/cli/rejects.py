"""`pigstream rejects`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pigstream.cli.options import Config, Format, Job, Kafka, State

if TYPE_CHECKING:
    from pigstream.api.rejects import Selection


def rejects(
    job: Job,
    state: State = None,
    config: Config = None,
    format: Format = "text",
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Only the oldest N.")
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Count them by script line and reason.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them to a new file of JSON lines.")
    ] = None,
    to_topic: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Copy to a topic those it does not have.")
    ] = None,
    kafka: Kafka = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="Remove them, after any export or copy.")
    ] = False,
) -> None:
    """List, export, copy or clear the rows that a job could not decode, compute or write."""
    from pigstream.api.config import endpoints_of, read_config
    from pigstream.api.rejects import select

    with select(job, state, config, limit) as selection:
        done = {}
        if summary:
            _summarise(selection, format)
        if export:
            selection.export(export)
            done["exported"] = len(selection)
        if to_topic is not None:
            endpoints = endpoints_of({"kafka": kafka}, read_config(config, Path()))
            done["copied"] = selection.copy_to(to_topic, endpoints)
        if clear:
            selection.clear()
            done["cleared"] = len(selection)
        if done:
            words = ", ".join(f"{what} {count:,}" for what, count in done.items())
            print(json.dumps(done) if format == "json" else f"{words} reject(s)")
        elif not summary:
            _list(selection, format)


def _list(selection: "Selection", format: str) -> None:
    from pigstream.api.rejects import as_json
    from pigstream.topology.rejects import describe_reject

    for row in selection.rows():
        print(as_json(row) if format == "json" else describe_reject(row))


def _summarise(selection: "Selection", format: str) -> None:
    from pigstream.topology.rejects import printable

    for kind in selection.summary():
        text = f"{kind['count']:>12,}  line {kind['line']}: {printable(kind['reason'])}"
        print(json.dumps(kind) if format == "json" else text)
