"""What the planner knows about a function once it has seen the arguments' types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pigstream.model.types import Type


@dataclass(frozen=True)
class Call:
    """What is known of a call before any row is read."""

    types: tuple[Type, ...]
    constants: Mapping[int, object] = field(default_factory=dict)
    """The arguments that are literals, by position."""
    names: tuple[str | None, ...] = ()
    """Of the arguments that are fields."""
    options: tuple[str, ...] = ()
    """The arguments that a DEFINE gave the function's constructor."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The script's SET keys."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """A row-wise function over whole columns. Its arguments are cast to `parameters` first."""

    name: str
    parameters: tuple[Type, ...]
    type: Type
    build: Callable[..., pl.Expr]
    fails: Callable[..., pl.Expr] | None = None
    """From the result and the arguments to why Pig would throw on the row, or to null."""
    per_row: bool = False
    """It goes through Python a row at a time, which `explain` points out."""
    label: str | None = None
    """The name that Pig gives the result."""
    with_blanks: Kernel | None = None
    """For a bag of text: a cheaper way to the same bag, but for some empty strings in it."""


@dataclass(frozen=True, eq=False)
class Measure:
    """One running value of an aggregate."""

    lift: Callable[[pl.Expr], pl.Expr]
    """The running value of a single row. A null argument must count for nothing."""
    merge: Callable[[pl.Expr], pl.Expr]
    """Reduces any number of running values to one, in any order. Nulls count for nothing."""
    retracts: bool = False
    """It is a sum of longs that are never null, so a row can be taken out again exactly."""


@dataclass(frozen=True, eq=False)
class Aggregate:
    """A function of one field of a bag. Combiners, views and real bags all use this one form."""

    name: str
    parameter: Type | None
    """What the field is cast to, if anything."""
    type: Type
    measures: tuple[Measure, ...]
    finish: Callable[..., pl.Expr]
    """From the merged measures to the result."""
    counts_rows: bool = False
    """Its argument is not a field, but is non-null for every row of the bag."""
    fails: Aggregate | None = None
    """An aggregate of the same field that gives why Pig would throw, or null."""
    needs_bag: bool = False
    """Pig throws if the bag itself is null."""

    @property
    def retracts(self) -> bool:
        return all(measure.retracts for measure in self.measures)


Builtin = Callable[[Call], Kernel | Aggregate]
"""Picks the implementation for a call, or raises ScriptError."""


@dataclass(frozen=True, eq=False)
class Udf:
    """A user's Python function, ready to be called."""

    name: str
    call: Callable[..., Any]
    setup: Callable[[], None]
    """Must run before a call. It does its work only the first time."""
    file: str
    digest: str
    """Of the file's contents."""
    language: str
    vectorised: bool = False
    """It takes and returns whole columns, instead of one row's values."""
    pure: bool = False
    """Rows with the same arguments can share a call."""
    fatal: bool = False
    """A row that fails ends the run, so the rows after it need no call."""


Watch = Callable[[str, pl.Expr, Type, pl.Expr, Type], pl.Expr]
"""Takes a field's name, and its value and type before and after a cast. Gives the value after."""
