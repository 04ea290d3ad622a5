"""Commands import the engine when they run, so that `--help` is quick."""

from typing import Annotated, Literal

import typer

from pigstream.cli.check import check
from pigstream.cli.options import (
    Binds,
    Config,
    Kafka,
    ParameterFiles,
    Parameters,
    Script,
    State,
    pairs,
    parameters,
)
from pigstream.cli.process import stop_on_signals, version
from pigstream.cli.rejects import rejects
from pigstream.cli.state import app as state_app
from pigstream.cli.status import status

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(state_app, name="state")


def _show_version(asked: bool) -> None:
    if asked:
        print(version())
        raise typer.Exit


@app.callback()
def pigstream(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Pig Latin on live streams.

    Pig's own command line works too, as in: pigstream -x local script.pig (see -help).
    """


@app.command()
def run(
    script: Script,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    config: Config = None,
    kafka: Kafka = None,
    registry: Annotated[str | None, typer.Option(metavar="URL", help="A Schema Registry.")] = None,
    hbase: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            envvar="PIGSTREAM_HBASE",
            help="HBaseStorage's Thrift gateway. By default that of --state, or localhost:9090.",
        ),
    ] = None,
    state: State = None,
    name: Annotated[
        str | None,
        typer.Option(metavar="JOB", envvar="PIGSTREAM_NAME", help="By default, the script's name."),
    ] = None,
    bind: Binds = None,
    until_caught_up: Annotated[
        bool, typer.Option("--until-caught-up", help="Pause at the offsets seen at the start.")
    ] = False,
    drain: Annotated[
        bool, typer.Option("--drain", help="Read as far, then end the stream.")
    ] = False,
    processes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            envvar="PIGSTREAM_PROCESSES",
            help="Processes that read. By default one, or one for each core if there is a backlog.",
        ),
    ] = None,
    max_rejects: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            envvar="PIGSTREAM_MAX_REJECTS",
            help="Stop if more than this share of the last 1,000 rows is rejected (0.5).",
        ),
    ] = None,
    buffer_mb: Annotated[
        float | None,
        typer.Option(
            metavar="N",
            envvar="PIGSTREAM_BUFFER_MB",
            help="Megabytes of rows that wait in memory for their batches, and not on disk (32).",
        ),
    ] = None,
    stop_on_failure: Annotated[
        bool,
        typer.Option(
            "--stop-on-failure", "-F", help="Without a stream, end at the first STORE that fails."
        ),
    ] = False,
) -> None:
    """Run a script. Running it again goes on from where it stopped."""
    from pigstream import api

    api.run(
        script,
        params=parameters(param_file, param),
        config=config,
        bind=pairs(bind, "--bind"),
        kafka=kafka,
        registry=registry,
        hbase=hbase,
        state=state,
        name=name,
        until_caught_up=until_caught_up,
        drain=drain,
        processes=processes,
        max_rejects=max_rejects,
        buffer_mb=buffer_mb,
        stop_on_failure=stop_on_failure,
        on_stream=stop_on_signals,
    )


app.command()(check)


@app.command()
def explain(
    script: Script,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    config: Config = None,
    bind: Binds = None,
    format: Annotated[Literal["text", "json", "dot"], typer.Option()] = "text",
) -> None:
    """Print the spouts and bolts that a script becomes."""
    from pigstream.api import compile_script
    from pigstream.topology.explain import as_dot, as_json, as_text

    program = compile_script(
        script, params=parameters(param_file, param), bind=pairs(bind, "--bind"), config=config
    )
    print({"text": as_text, "json": as_json, "dot": as_dot}[format](program.topology))


app.command()(rejects)
app.command()(status)
