import hashlib
import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput
from lark.exceptions import VisitError
from lark.lark import PostLex

from pigstream.language import syntax as s
from pigstream.language.build_statements import StatementBuilder
from pigstream.language.commands import read_command
from pigstream.language.diagnosis import diagnose
from pigstream.language.script import Script
from pigstream.model.errors import ScriptError

DEEPEST = 200
"""Levels of nesting in one statement. Each operator of `a + b + c` is a level."""


def parse(script: Script) -> list[s.Statement]:
    """Up to the first `quit`. Macros must have been expanded."""
    statements: list[s.Statement] = []
    for statement in _build(script, parse_tree(script)):
        if isinstance(statement, s.Command):
            statement = read_command(statement.text, statement.place)
            if statement.name == "quit":
                break
            if statement.name == "dump":
                statement = s.Dump(statement.place, s.Alias(statement.place, "@"))
        statements.append(statement)
    return statements


def statements_in(script: Script) -> Iterator[tuple[Tree[Token], int, int]]:
    """Each statement's parse tree, and where its text starts and ends."""
    for tree in parse_tree(script).children:
        assert isinstance(tree, Tree)
        yield tree, tree.meta.start_pos, tree.meta.end_pos


def parse_schema(text: str) -> tuple[s.Declared, ...]:
    script = Script.of("schema", text)
    fields: tuple[s.Declared, ...] = _build(script, parse_tree(script, "fields"))
    return fields


def parse_tree(script: Script, start: str = "script") -> Tree[Token]:
    try:
        tree = _parse(script.text, start)
    except UnexpectedInput as error:
        raise diagnose(error, script, _lark()) from None
    level = [tree]
    for _ in range(DEEPEST):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        place = script.place(getattr(level[0].meta, "start_pos", 0))
        raise ScriptError(f"nesting is deeper than the limit of {DEEPEST} levels", place=place)
    return tree


def _build(script: Script, tree: Tree[Token]) -> Any:
    try:
        return StatementBuilder(script).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


class _WholeWords(PostLex):
    """Where only keywords fit, the lexer would otherwise read `integer` as `int` and `eger`."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@lru_cache(maxsize=1)
def _parse(text: str, start: str) -> Tree[Token]:
    """The search for macros parses a script, and if it has none the same text comes again."""
    return _lark().parse(text, start)


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(
        grammar,
        cache=_tables_file(grammar),
        parser="lalr",
        start=["script", "fields"],
        propagate_positions=True,
        postlex=_WholeWords(),
    )


def _tables_file(grammar: str) -> str | bool:
    """Where Lark keeps its tables, which take longer to build than a short script takes to run.

    They are a pickle, so they go in a folder of the user's own and not in the shared one.
    """
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pigstream")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return str(folder / f"grammar-{hashlib.sha256(grammar.encode()).hexdigest()[:16]}")
