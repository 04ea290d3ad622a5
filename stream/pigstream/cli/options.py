"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pigstream.language.parameters import read_parameters

Script = Annotated[Path, typer.Argument(help="A Pig Latin script.", show_default=False)]
Job = Annotated[str, typer.Argument(help="The job's name.", show_default=False)]
Format = Annotated[Literal["text", "json"], typer.Option()]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="A value for $NAME in the script."),
]
ParameterFiles = Annotated[
    list[Path] | None,
    typer.Option("--param-file", "-m", metavar="FILE", help="A file of NAME=VALUE lines."),
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", envvar="PIGSTREAM_CONFIG", help="In place of pigstream.toml."),
]
Binds = Annotated[
    list[str] | None,
    typer.Option(
        "--bind",
        metavar="LOCATION=PATH[,OPTION...]",
        help="Read or write files in place of a topic.",
    ),
]
Kafka = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        envvar="PIGSTREAM_KAFKA",
        help="A Kafka broker. By default, localhost:9092.",
    ),
]
State = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|hbase://HOST:PORT",
        envvar="PIGSTREAM_STATE",
        help="Where jobs keep their state. By default, the folder .pigstream.",
    ),
]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair.lstrip("="):
            raise typer.BadParameter(f"{pair!r} is not NAME=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in given or ())


def parameters(files: list[Path] | None, given: list[str] | None) -> dict[str, str]:
    pairs(given, "--param")  # so that a missing = is an error of usage
    return read_parameters(files or (), given or ())
