"""Grunt's commands: their names, options and operands."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pigstream.language import syntax as s
from pigstream.language.parameters import read_parameters
from pigstream.model.errors import Place, ScriptError, Unreadable, located, suggest

_MANY = 1 << 30
_OF_A_SCRIPT = "-param -param_file"
_TAKE_A_VALUE = ("-param", "-param_file", "-script", "-out")

# The fewest operands, the most, and the options.
_USAGE: Mapping[str, tuple[int, int, str]] = {
    "aliases": (0, 0, ""),
    "cat": (1, _MANY, ""),
    "cd": (0, 1, ""),
    "clear": (0, 0, ""),
    "cp": (2, 2, ""),
    "describe": (0, 1, ""),
    "dump": (0, 0, ""),  # with an alias it is a statement
    "exec": (0, 1, _OF_A_SCRIPT),
    "explain": (0, 1, f"-brief -dot -xml -out -script {_OF_A_SCRIPT}"),
    "help": (0, 0, ""),
    "history": (0, 0, "-n"),
    "illustrate": (0, 1, f"-out -script {_OF_A_SCRIPT}"),
    "kill": (1, 1, ""),
    "ls": (0, 1, ""),
    "mkdir": (1, 1, ""),
    "mv": (2, 2, ""),
    "pwd": (0, 0, ""),
    "quit": (0, 0, ""),
    "rm": (1, _MANY, ""),
    "rmf": (1, _MANY, ""),
    "run": (1, 1, _OF_A_SCRIPT),
    "set": (0, 1, ""),  # with a value it is a statement
    "sh": (1, _MANY, ""),
    "fs -cat": (1, _MANY, ""),
    "fs -chmod": (2, _MANY, "-r"),
    "fs -cp": (2, _MANY, "-f -p"),
    "fs -getmerge": (2, 2, "-nl"),
    "fs -ls": (0, _MANY, "-r -h -d"),
    "fs -mkdir": (1, _MANY, "-p"),
    "fs -mv": (2, _MANY, ""),
    "fs -rm": (1, _MANY, "-f -r -skiptrash"),
    "fs -rmdir": (1, _MANY, ""),
    "fs -test": (1, 1, "-e -d -f -s -z"),
    "fs -touchz": (1, _MANY, ""),
}
_SYNONYMS = {
    "\\d": "dump",
    "\\de": "describe",
    "\\e": "explain",
    "\\i": "illustrate",
    "\\q": "quit",
    "copyfromlocal": "cp",
    "copytolocal": "cp",
    "fs -copyfromlocal": "fs -cp",
    "fs -copytolocal": "fs -cp",
    "fs -get": "fs -cp",
    "fs -lsr": "fs -ls -r",
    "fs -movefromlocal": "fs -mv",
    "fs -put": "fs -cp",
    "fs -rmr": "fs -rm -r",
    "fs -touch": "fs -touchz",
}
NAMES = tuple(_USAGE)
INSPECTIONS = ("describe", "explain", "illustrate")
_QUIET = (*INSPECTIONS, "aliases", "clear", "help", "history", "kill", "run", "set")
_READERS = ("cat", "cd", "dump", "ls", "pwd", "fs -cat", "fs -ls", "fs -test")
REMOVERS = ("rm", "rmf", "fs -rm", "fs -rmdir")
_WORD = re.compile(r"(?P<comment>--.*|/\*\s.*)|(?:'(?:[^'\\]|\\.)*'|\"[^\"]*\"|\S)+", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Command(s.Statement):
    name: str
    """In lower case, as `rmf` or `fs -rm`."""
    options: Mapping[str, list[str]]
    operands: tuple[str, ...]
    folder: str = ""
    """Where its relative paths start, after a `cd`."""

    @property
    def waits(self) -> bool:
        """Whether the STOREs before it must run first."""
        return self.name not in _QUIET

    @property
    def changes_files(self) -> bool:
        return (
            self.waits
            and self.name not in _READERS
            and (self.name != "exec" or bool(self.operands))
        )

    @property
    def makes_files(self) -> bool:
        return self.changes_files and self.name not in (*REMOVERS, "mkdir", "fs -mkdir")

    def parameters(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """For the script that it names."""
        files = map(Path, self.options.get("-param_file", ()))
        return read_parameters(files, self.options.get("-param", ()), inherited)


def read_command(text: str, place: Place) -> Command:
    words = [word[0] for word in _WORD.finditer(text) if not word["comment"]]
    with located(place):
        name, words = _name(words)
        fewest, most, known = _USAGE[name]
        options: dict[str, list[str]] = {}
        while words and words[0].startswith("-") and (known or name.startswith("fs ")):
            if (option := words.pop(0).lower()) not in known.split():
                raise Unreadable(f"{name} has no option {option}", suggest(option, known.split()))
            if option in _TAKE_A_VALUE and not words:
                raise Unreadable(f"{option} needs a value")
            options.setdefault(option, []).extend([words.pop(0)] if option in _TAKE_A_VALUE else [])
        if not fewest <= len(words) <= most:
            bound = f"at least {fewest}" if len(words) < fewest else f"at most {most}"
            hint = "a command ends with its line, or with a semicolon"
            raise Unreadable(f"{name} takes {bound} operand(s), not {len(words)}", hint)
    return Command(place, name, options, tuple(map(_unquoted, words)))


def _name(words: list[str]) -> tuple[str, list[str]]:
    """The command's usual name, and the words after it."""
    count = 2 if words[0].lower() == "fs" else 1
    written = " ".join(words[:count]).lower()
    usual = _SYNONYMS.get(written, written).split()
    if (name := " ".join(usual[:count])) not in _USAGE:
        hint = suggest(written, (n for n in _USAGE if n.startswith("fs ") == (count == 2)))
        raise ScriptError(f"the command {written} is not supported", hint)
    return name, usual[count:] + words[count:]


def _unquoted(word: str) -> str:
    if not re.fullmatch(r"'(?:[^'\\]|\\.)*'", word):
        return word
    escapes = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'"}
    return re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[0]), word[1:-1])
