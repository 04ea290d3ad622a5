"""DESCRIBE, EXPLAIN, ILLUSTRATE, and the other commands that only show something."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from pigstream.connectors.console import Console
from pigstream.connectors.files.paths import file_errors
from pigstream.language import syntax as s
from pigstream.language.commands import NAMES, Command
from pigstream.language.parser import statements_in
from pigstream.model.connectors import VALUE, Stream, Table, Wanted
from pigstream.model.errors import ScriptError, located
from pigstream.model.types import (
    BagOf,
    Field,
    MapOf,
    Member,
    Ragged,
    TupleOf,
    Type,
    settled,
)
from pigstream.operators.scope import Scope
from pigstream.plan import nodes as n
from pigstream.plan.binder.relation import Relation
from pigstream.runtime.program import Program
from pigstream.topology.explain import as_dot, as_text
from pigstream.topology.flow import Flow
from pigstream.topology.rejects import Rejects

SAMPLED_ROWS = 10_000
"""Of each input, for ILLUSTRATE."""
SHOWN_ROWS = 3
_WIDEST_ROW = 200


def show(program: Program, number: int, command: Command) -> None:
    with located(command.place):
        text = "".join(f"{line}\n" for line in _lines(program, number, command))
        if not (out := command.options.get("-out")):
            print(text, end="", flush=True)
            return
        with file_errors(f"write {out[-1]}"):
            path = Path(out[-1])
            (path / f"{command.name}.txt" if path.is_dir() else path).write_text(text)


def _lines(program: Program, number: int, command: Command) -> list[str]:
    if "-script" in command.options:
        program = program.nested(number, command, command.options["-script"][-1])
        number = len(program.statements)
    name, before = next(iter(command.operands), "@"), program.statements[:number]
    match command.name:
        case "describe":
            return [describe(program.binder.relation(number, name, command.place))]
        case "explain":
            outputs = program.plan.outputs
            if outputs and (not command.operands or program.plan.streams):
                topology = program.topology
            else:
                relation = program.binder.relation(number, name, command.place)
                topology = program.topology_of([_dump(relation)])
            return [(as_dot if "-dot" in command.options else as_text)(topology)]
        case "illustrate":
            return _illustrate(program, program.binder.lineage(number, name, command.place))
        case "aliases":
            return [f"aliases: [{', '.join(program.binder.aliases.before(number))}]"]
        case "history":
            return _history(program, command)
        case "set":
            settings = {x.key: x.value for x in before if isinstance(x, s.Set)}
            keys = command.operands or sorted(settings)
            return [f"{k}={settings[k]}" if k in settings else f"{k} is not defined" for k in keys]
        case "help":
            return [f"Commands: {', '.join(NAMES)}"]
    return []  # there is no screen to clear, and no Hadoop job to kill


def describe(relation: Relation) -> str:
    if not (fields := _fields(relation.schema)):
        return f"Schema for {relation.alias} unknown."
    return f"{relation.alias}: {{{fields}}}"


def _fields(members: Sequence[Member | Field]) -> str:
    if any(isinstance(member.type, Ragged) for member in members):
        return ""
    return ",".join(f"{m.name}: {_type(m.type)}" if m.name else _type(m.type) for m in members)


def _type(type: Type) -> str:
    match type:
        case TupleOf():
            return f"({_fields(type.members)})"
        case BagOf():
            name = f"{type.tuple_name}: " if type.tuple_name else ""
            return f"{{{name}({_fields(type.members)})}}"
        case MapOf():
            return f"map[{_type(type.value)}]".replace("[bytearray]", "[]")
    return str(settled(type))


def _history(program: Program, command: Command) -> list[str]:
    script, texts = program.recipe.script, []
    for tree, start, end in statements_in(script):
        if script.place(start) == command.place:
            break
        if tree.data not in ("command", "dump", "set", "register"):
            texts.append(re.sub(r";?$", ";", script.text[start:end], count=1))
    return texts if "-n" in command.options else [f"{i}   {t}" for i, t in enumerate(texts, 1)]


def _dump(relation: Relation) -> n.Store:
    origin = n.Origin(relation.alias, relation.node.origin.place)
    return n.Store(origin, (relation.node,), relation.schema, Console(relation.alias))


def _illustrate(program: Program, relations: Sequence[Relation]) -> list[str]:
    plan = replace(program.plan, outputs=tuple(map(_dump, relations))).rewritten(_sampled)
    topology = program.topology_of(plan.outputs)
    rejects = Rejects(tolerated=None)
    flow = Flow(topology, Scope.static(0), rejects, {})
    lines = []
    for relation, output in zip(relations, topology.plan.outputs, strict=True):
        assert isinstance(output, n.Store)
        with rejects.checking():
            rows = flow.encoded(output).frame.select(VALUE).head(SHOWN_ROWS).collect()
        texts = [row.decode(errors="replace") for row in rows[VALUE]] or ["no rows in the sample"]
        lines.append(describe(relation))
        lines += [f"  {t[:_WIDEST_ROW]}{'...' * (len(t) > _WIDEST_ROW)}" for t in texts]
    return lines


def _sampled(node: n.Node) -> n.Node:
    if not isinstance(node, n.Load | n.Range):
        return node
    if isinstance(node, n.Range) or isinstance(node.source, Stream):
        raise ScriptError("ILLUSTRATE cannot read a stream", "DUMP it, and --bind a small file")
    return replace(node, source=_Head(node.source))


@dataclass(frozen=True)
class _Head:
    table: Table

    @property
    def name(self) -> str:
        return self.table.name

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        return self.table.scan(wanted).head(SAMPLED_ROWS)
