import json
from typing import Annotated

import typer

from pigstream.cli.options import (
    Binds,
    Config,
    Format,
    ParameterFiles,
    Parameters,
    Script,
    pairs,
    parameters,
)


def check(
    script: Script,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    config: Config = None,
    bind: Binds = None,
    state: Annotated[
        str | None,
        typer.Option(
            metavar="DIR|URL", help="Check the script against its job's state there, as an edit."
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="JOB", help="That job. By default, the script's name.")
    ] = None,
    format: Format = "text",
) -> None:
    """Find a script's errors, its costly lines and its unbounded state, without running it."""
    from pigstream.api import compile_script
    from pigstream.plan.costs import notes

    program = compile_script(
        script, params=parameters(param_file, param), bind=pairs(bind, "--bind"), config=config
    )
    found, kept = [*program.doubts(), *notes(program.topology.plan)], []
    if state or name:
        from pigstream.api.edits import fates

        kept = fates(program, name, state, config)
    if format == "json":
        listed = [dict(zip(("what", "fate", "detail"), fate, strict=True)) for fate in kept]
        print(json.dumps({"notes": found, "state": listed}))
    else:
        lines = (f"{fate:8}{what}: {detail}" for what, fate, detail in kept)
        print(*found, *lines, f"{script}: no errors", sep="\n")
