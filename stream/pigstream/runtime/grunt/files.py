"""`sh`, `fs` and the file commands. Only the operands of `fs` are globs, as in Pig."""

import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from pigstream.connectors.files.paths import (
    absolute,
    file_errors,
    is_url,
    matching_paths,
    name_of,
    path_of,
    remove,
)
from pigstream.language.commands import REMOVERS, Command
from pigstream.model.errors import CommandFailed, JobError, ScriptError, located
from pigstream.runtime.grunt.locations import within

_SYSTEM_FOLDERS = re.compile(
    r"/(bin|boot|dev|etc|home|lib\d*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var|Users)?"
)
_WHOLE_BUCKET = re.compile(r"[^/]+://[^/]*/*")

Spare = Callable[[Path], None]
"""Raises if a path must not be removed."""


def check(command: Command, *, streaming: bool) -> None:
    """Refuses what it can before anything runs."""
    with located(command.place):
        if streaming and command.name in ("cd", "exec") and (command.operands or command.folder):
            hint = "write whole paths" if command.name == "cd" else "use run or IMPORT"
            raise ScriptError(f"a script with a stream cannot use {command.name}", hint)
        if command.name in REMOVERS:
            for operand in command.operands:
                location = within(command.folder, operand)
                _refuse_catastrophe("/" if re.fullmatch(r"/[*/]*", location) else location)


def run(command: Command, spare: Spare = lambda path: None) -> None:
    with located(command.place):
        try:
            with file_errors(f"run {command.name} {' '.join(command.operands)}"):
                sys.stdout.flush()
                _run(command, spare)
                sys.stdout.flush()
        except JobError as error:
            if isinstance(error.__cause__, BrokenPipeError):
                raise error.__cause__ from None
            raise CommandFailed(error.message, error.hint) from error


def _run(command: Command, spare: Spare) -> None:
    name, operands, options = command.name, command.operands, command.options
    match name.removeprefix("fs -"):
        case "sh":
            line = " ".join(operands)
            if status := subprocess.run(line, shell=True, stdin=subprocess.DEVNULL).returncode:
                raise JobError(f"`{line}` failed with status {status}")
        case "cd" if not path_of(command.folder).is_dir():
            raise JobError(f"there is no folder {command.folder}")
        case "pwd":
            print(name_of(command.folder))
        case "ls":
            for path in _existing(command, operands or ["."]):
                for entry in _entries(path, options):
                    print(_listed(entry) if name == "ls" else _listed_in_full(entry))
        case "cat":
            _concatenate(_existing(command, operands), sys.stdout.buffer, b"")
        case "getmerge":
            paths = _existing(command, operands[:1])
            target = path_of(operands[1])
            if any(_is_within(target, path) for path in paths):
                raise JobError(f"cannot merge {operands[0]} into itself")
            with target.open("wb") as merged:
                _concatenate(paths, merged, b"\n" * ("-nl" in options))
        case "mkdir":
            lenient = name == "mkdir" or "-p" in options
            for operand in operands:
                _make_folder(_path(command, operand), lenient)
        case "touchz":
            for operand in operands:
                _path(command, operand).touch()
        case "chmod":
            if any(map(is_url, paths := _existing(command, operands[1:]))):
                raise JobError("fs -chmod is only for local files")
            arguments = ["chmod", *["-R"] * ("-r" in options), "--", operands[0], *map(str, paths)]
            if subprocess.run(arguments).returncode:
                raise JobError(f"cannot change the mode of {' '.join(operands[1:])}")
        case "test":
            if not all(_passes(path, options) for path in _existing(command, operands)):
                raise JobError(f"{operands[0]} does not pass fs -test {' '.join(options)}")
        case "cp" | "mv":
            _transfer(command, spare)
        case "rm" | "rmf" | "rmdir":
            _remove_all(command, spare)


def _path(command: Command, operand: str) -> Path:
    return path_of(within(command.folder, operand))


def _existing(command: Command, operands: Sequence[str], *, needed: bool = True) -> list[Path]:
    found = []
    for operand in operands:
        paths = [path] if (path := _path(command, operand)).exists() or path.is_symlink() else []
        if not paths and command.name.startswith("fs "):
            paths = matching_paths(within(command.folder, operand))
        if needed and not paths:
            raise JobError(f"there is no file or folder {operand}")
        found += paths
    return found


# Reading


def _entries(path: Path, options: Any = ()) -> Iterator[Path]:
    if "-d" in options or not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir(), key=str):
        yield entry
        if "-r" in options and entry.is_dir() and not entry.is_symlink():
            yield from _entries(entry, options)


def _listed(path: Path) -> str:
    return name_of(str(path)) + ("\t<dir>" if path.is_dir() else f"<r 1>\t{path.stat().st_size}")


def _listed_in_full(path: Path) -> str:
    facts = path.stat()
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(facts.st_mtime))
    return f"{stat.filemode(facts.st_mode)} {facts.st_size:>10} {changed} {path}"


def _concatenate(paths: Sequence[Path], out: IO[bytes], after_each: bytes) -> None:
    """Hadoop does not see the checksum files that it leaves."""
    for file in (entry for path in paths for entry in _entries(path)):
        if file.is_file() and not re.fullmatch(r"\..*\.crc|\.pigstream", file.name):
            with file.open("rb") as source:
                shutil.copyfileobj(source, out)
            out.write(after_each)


def _passes(path: Path, options: Any) -> bool:
    size = path.stat().st_size
    tests = {"-e": True, "-d": path.is_dir(), "-f": path.is_file(), "-s": size > 0, "-z": not size}
    return all(tests[option] for option in options)


# Changing


def _transfer(command: Command, spare: Spare) -> None:
    """Into the destination if that is a folder. Grunt's own commands replace a file."""
    sources = _existing(command, command.operands[:-1])
    destination = _path(command, command.operands[-1])
    # An object store has a folder only once there is something in it.
    into = destination.is_dir() or (is_url(destination) and command.operands[-1].endswith("/"))
    if len(sources) > 1 and not into:
        raise JobError(f"{destination} must be a folder, to take several files")
    for source in sources:
        target = destination / source.name if into else destination
        if _is_within(target, source):
            raise JobError(f"cannot put {source} inside itself")
        replaces = command.name in ("cp", "mv") or "-f" in command.options
        if target.exists() and not (replaces and target.is_file() and source.is_file()):
            raise JobError(f"{target} already exists", "remove it first")
        if not is_url(target):  # there it would make the bucket
            target.parent.mkdir(parents=True, exist_ok=True)
        if command.name.endswith("cp"):
            _copy(source, target)
            continue
        _refuse_catastrophe(str(source))
        spare(source)
        if is_url(source) or is_url(target):
            _copy(source, target)
            remove(source)
        else:
            shutil.move(source, target)


def _make_folder(path: Any, lenient: bool) -> None:
    if not (is_url(path) and "s3" in path.fs.protocol):
        path.mkdir(parents=lenient, exist_ok=lenient)
    elif not path.exists():  # as Hadoop does, an empty object stands for the folder
        path.fs.touch(f"{path.path}/")
    elif not (lenient and path.is_dir()):
        raise JobError(f"{path} already exists")


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        _make_folder(target, lenient=True)
        for entry in _entries(source):
            _copy(entry, target / entry.name)
    else:
        with source.open("rb") as old, target.open("wb") as new:
            shutil.copyfileobj(old, new)


def _remove_all(command: Command, spare: Spare) -> None:
    """All are checked before any is removed."""
    forced = command.name == "rmf" or "-f" in command.options
    paths = _existing(command, command.operands, needed=not forced)
    for path in paths:
        _refuse_catastrophe(str(path))
        spare(path)
        if command.name == "fs -rm" and "-r" not in command.options and path.is_dir():
            raise JobError(f"{path} is a folder", "write fs -rm -r")
        if command.name == "fs -rmdir" and any(_entries(path)):
            raise JobError(f"{path} is not an empty folder")
    for path in paths:
        if command.name == "fs -rmdir" and not is_url(path):
            path.rmdir()
        else:
            remove(path)


def _real(location: str | Path) -> str:
    return str(location) if is_url(location) else os.path.realpath(path_of(str(location)))


def _is_within(inner: Path, outer: Path) -> bool:
    return f"{_real(inner)}/".startswith(f"{_real(outer)}/")


def _refuse_catastrophe(location: str) -> None:
    real = _real(location)
    holds = (f"{_real(folder)}/" for folder in (".", os.path.expanduser("~")))
    if _SYSTEM_FOLDERS.fullmatch(real) or _SYSTEM_FOLDERS.fullmatch(absolute(location)):
        what = "is a system folder"
    elif _WHOLE_BUCKET.fullmatch(real):
        what = "is a whole bucket"
    elif any(folder.startswith(f"{real}/") for folder in holds):
        what = "holds the working folder or the home folder"
    else:
        return
    raise ScriptError(f"will not remove {location or real}: it {what}", "is a parameter empty?")
