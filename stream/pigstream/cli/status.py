import json
from typing import Annotated, Any, Literal

import typer

from pigstream.cli.options import Config, State

_MOST_LISTED = 50


def status(
    job: Annotated[str, typer.Argument(help="The job's name.", show_default=False)],
    state: State = None,
    config: Config = None,
    format: Annotated[Literal["text", "json"], typer.Option()] = "text",
) -> None:
    """Show whether a job runs, where its clock stands and what it waits for."""
    from pigstream.api.status import status

    found = status(job, state, config)
    print(json.dumps(found) if format == "json" else "\n".join(_lines(found)))


def _lines(found: dict[str, Any]) -> list[str]:
    clock, partitions = found["clock"], found["partitions"]
    process = f" (pid {found['pid']} on {found['host']})" if found["pid"] else ""
    batch = "none yet" if clock["open_batch"] is None else clock["open_batch"]
    span = f", from {clock['start']} to {clock['end']}" if clock["start"] else ""
    lines = [
        f"{found['job']}: {found['state']}{process}",
        f"open batch: {batch}{span}",
        f"clock: {found['waiting_for']}",
        "rows: " + ", ".join(f"{count:,} {name}" for name, count in found["counts"].items()),
    ]
    if last := found["last_restart"]:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in found["restarts"].items())
        lines.append(f"restarts: {causes}; before the last, {last['detail']}")
    for partition in partitions[:_MOST_LISTED]:
        time = f", time {partition['time']}" if partition["time"] else ""
        idle = ", idle" if partition["idle"] else ""
        lines.append(f"  {partition['name']}: offset {partition['offset']}{time}{idle}")
    if len(partitions) > _MOST_LISTED:
        lines.append(f"  and {len(partitions) - _MOST_LISTED:,} more, which --format json lists")
    return lines
