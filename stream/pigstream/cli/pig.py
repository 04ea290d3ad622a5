"""Apache Pig's own command line and exit codes. Its long options take one dash."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pigstream.cli.process import stop_on_signals, version
from pigstream.language.parameters import read_parameters, substitute
from pigstream.language.script import LONGEST_SCRIPT, Script, check_length, read_text
from pigstream.model import errors

_ENGINES = ("local", "mapreduce", "mapred", "mr", "tez", "tez_local", "spark", "spark_local")
_IGNORED_FLAGS = "-b -brief", "-v -verbose", "-w -warning", "-M -no_multiquery", "-N -no_fetch"
_IGNORED_OPTIONS = "-4 -log4jconf", "-d -debug", "-l -logfile", "-t -optimizer_off"
_OF_THE_LAUNCHER = "-useHCatalog", "-secretDebugCmd"


def status_of(error: BaseException) -> int:
    from pigstream.model.connectors import OutputExists

    match error:
        case errors.StoresFailed():
            return 3 if error.written else 2
        case errors.ParameterError() | errors.CommandFailed():
            return 5
        case errors.ScriptError() if isinstance(error.__cause__, OSError):
            return 5
        case errors.Unreadable():
            return 8
        case errors.ScriptError() | errors.DumpFailed() | OutputExists():
            return 6
        case errors.JobError() | OSError():
            return 2
    return 8


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(7, f"error: {message}\n  hint: pigstream -help lists the options\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="pigstream",
        usage="pigstream [OPTION...] [[-f] SCRIPT | -e STATEMENTS]",
        description="Runs a script as `pig -x local` does. With no script it reads stdin.",
        epilog="Pig's other options are accepted, and change nothing. See also: pigstream --help",
        add_help=False,
        allow_abbrev=False,
    )

    def add(flags: str, metavar: str, help: str, action: str = "append") -> None:
        names = [*flags.split(), *(f"-{flag}" for flag in flags.split()[1:])]
        dest = flags.split()[-1].lstrip("-")
        if metavar:
            parser.add_argument(
                *names, dest=dest, metavar=metavar, help=help, action=action, default=[]
            )
        else:
            parser.add_argument(*names, dest=dest, help=help, action="store_true")

    parser.add_argument("script", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-e", "-execute", nargs=argparse.REMAINDER, help="the rest is the script")
    add("-x -exectype", "ENGINE", "any of Pig's; the script always runs on this machine")
    add("-f -file", "SCRIPT", "the script")
    add("-p -param", "NAME=VALUE", "a value for $NAME")
    add("-m -param_file", "FILE", "a file of NAME=VALUE lines")
    add("-D", "KEY=VALUE", "a property, as by SET")
    add("-P -propertyFile", "FILE", "a file of properties")
    add("-r -dryrun", "", "write SCRIPT.substituted, and SCRIPT.expanded if it has macros")
    add("-c -check", "", "find errors, and run nothing")
    add("-F -stop_on_failure", "", "end at the first STORE that fails")
    add("--config", "FILE", "in place of pigstream.toml")
    add("-i -version", "", "show the version")
    parser.add_argument("-h", "-help", "--help", action="help", help="show this")
    for flags in (*_IGNORED_FLAGS, *_OF_THE_LAUNCHER):
        add(flags, "", argparse.SUPPRESS)
    for flags in (*_IGNORED_OPTIONS, "-g -embedded"):
        add(flags, "VALUE", argparse.SUPPRESS)
    return parser


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.version:
        return print(version())
    if unknown := [engine for engine in given.exectype if engine.lower() not in _ENGINES]:
        raise errors.ScriptError(
            f"unknown engine {unknown[0]}", errors.suggest(unknown[0], _ENGINES)
        )
    files = given.file + given.script
    if len(files) + (given.e is not None) > 1:
        parser.error(f"give one script, not {' and '.join([*files, *['-e'] * bool(given.e)])}")
    if given.dryrun and not files:
        parser.error("-dryrun needs a script in a file")
    if given.embedded or any(file.endswith(".py") for file in files):
        raise errors.ScriptError("embedded Pig is not supported", "call pigstream.run from Python")
    properties = _properties(given.propertyFile, given.D)
    values = read_parameters(map(Path, given.param_file), given.param)
    script = substitute(*_source(files, given.e), values)
    if given.dryrun:
        return _dry_run(script, properties)

    from pigstream import api

    config = given.config[-1] if given.config else None
    if given.check:
        doubts = api.compile_script(script, properties=properties, config=config).doubts()
        return print(*doubts, f"{script.file} syntax OK", sep="\n", file=sys.stderr)
    api.run(
        script,
        properties=properties,
        config=config,
        stop_on_failure=given.stop_on_failure,
        on_stream=stop_on_signals,
    )
    return None


def _source(files: list[str], words: list[str] | None) -> tuple[str, str]:
    """The script's name and text."""
    if files:
        return files[0], read_text(Path(files[0]))
    if words is not None:
        return "-e", " ".join(words)
    if sys.stdin.isatty():
        print("Type a script, and then Ctrl-D to run it.", file=sys.stderr)
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
    text = sys.stdin.read(LONGEST_SCRIPT + 1)
    check_length("the script", len(text))
    return "stdin", text


def _properties(files: list[str], pairs: list[str]) -> dict[str, str]:
    properties: dict[str, str] = {}
    for file in files:
        text = re.sub(r"\\\n\s*", "", read_text(Path(file)))
        lines = re.findall(r"^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=:]?[ \t]*(.*)", text, re.MULTILINE)
        properties.update(
            (key, re.sub(r"\\([:=\\])", r"\1", value).strip()) for key, value in lines
        )
    return properties | dict(pair.partition("=")[::2] for pair in pairs)


def _dry_run(script: Script, properties: dict[str, str]) -> None:
    from pigstream.language.macros import expand

    _write(f"{script.file}.substituted", script.text)
    if (expanded := expand(script, properties)).text != script.text:
        _write(f"{script.file}.expanded", expanded.text)


def _write(file: str, text: str) -> None:
    Path(file).write_text(text, encoding="utf-8")
    print(f"pigstream: wrote {file}", file=sys.stderr)
