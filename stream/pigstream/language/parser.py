from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput
from lark.exceptions import VisitError
from lark.lark import PostLex

from pigstream.language import syntax as s
from pigstream.language.build_statements import StatementBuilder
from pigstream.language.diagnosis import diagnose
from pigstream.language.script import Script
from pigstream.model.errors import ScriptError

DEEPEST = 200
"""Levels of nesting in one statement. Each operator of `a + b + c` is a level."""


def parse(script: Script) -> list[s.Statement]:
    statements: list[s.Statement] = _build(script, parse_tree(script))
    return statements


def parse_schema(text: str) -> tuple[s.Declared, ...]:
    script = Script("schema", text, text)
    fields: tuple[s.Declared, ...] = _build(script, parse_tree(script, "fields"))
    return fields


def parse_tree(script: Script, start: str = "script") -> Tree[Token]:
    try:
        tree = _lark().parse(script.text, start)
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


@cache
def _lark() -> Lark:
    return Lark.open(
        "grammar.lark",
        rel_to=__file__,
        parser="lalr",
        start=["script", "fields"],
        propagate_positions=True,
        postlex=_WholeWords(),
    )
