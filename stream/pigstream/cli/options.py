"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Script = Annotated[Path, typer.Argument(help="A Pig Latin script.", show_default=False)]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="A value for $NAME in the script."),
]
Binds = Annotated[
    list[str] | None,
    typer.Option(
        "--bind",
        metavar="LOCATION=PATH[,OPTION...]",
        help="Read or write files in place of a topic.",
    ),
]
State = Annotated[
    str,
    typer.Option(metavar="DIR", envvar="PIGSTREAM_STATE", help="The folder of jobs' state."),
]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair.lstrip("="):
            raise typer.BadParameter(f"{pair!r} is not NAME=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in given or ())
