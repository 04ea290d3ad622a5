"""`pigstream state`. With no subcommand it means `show`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pigstream.cli.options import Config, Format, Job, State

File = Annotated[Path, typer.Argument(help="An exported job.", show_default=False)]


class _ShowByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["show", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_ShowByDefault,
    no_args_is_help=True,
    help="Show the size of a job's state (pigstream state JOB), or export, import or copy it.",
)


@app.command()
def show(job: Job, state: State = None, config: Config = None, format: Format = "text") -> None:
    """Show the size of each of a job's states, at its last commit."""
    from rich.filesize import decimal

    from pigstream.api.state import Size, sizes

    found = sizes(job, state, config)
    totals = {key: sum(getattr(s, key) for s in found) for key in ("blobs", "rows", "bytes")}
    if format == "json":
        return print(json.dumps({"job": job, "series": list(map(asdict, found)), **totals}))
    width = max([len("series"), *(len(size.series) for size in found)])
    print(f"{'series':{width}} {'blobs':>8} {'rows':>14} {'size':>10}")
    for size in (*found, Size("total", **totals)):
        print(f"{size.series:{width}} {size.blobs:8,} {size.rows:14,} {decimal(size.bytes):>10}")
    return None


@app.command()
def export(
    job: Job, file: File, state: State = None, config: Config = None, format: Format = "text"
) -> None:
    """Write a running or stopped job's last commit to a new file."""
    from pigstream.api.state import export_job

    export_job(job, file, state, config)
    _say(format, f"exported {job} to {file}", job=job, file=str(file))


@app.command("import")
def import_(
    job: Job, file: File, state: State = None, config: Config = None, format: Format = "text"
) -> None:
    """Create a job from an exported file."""
    from pigstream.api.state import import_job

    import_job(job, file, state, config)
    _say(format, f"imported {job} from {file}", job=job, file=str(file))


@app.command()
def copy(
    job: Job,
    to: Annotated[str, typer.Argument(help="A folder, or hbase://HOST:PORT.", show_default=False)],
    state: State = None,
    config: Config = None,
    format: Format = "text",
) -> None:
    """Copy a running or stopped job's last commit to another store."""
    from pigstream.api.state import copy_job
    from pigstream.runtime.stores import stores_at

    copy_job(job, to, state, config)
    where = stores_at(to).describe(job)
    _say(format, f"copied {job} to {where}", job=job, to=where)


def _say(format: str, text: str, **facts: str) -> None:
    print(json.dumps(facts) if format == "json" else text)
