"""What the planner knows about a function once it has seen the arguments' types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from pigstream.model.types import Type


@dataclass(frozen=True, eq=False)
class Kernel:
    """A row-wise function over whole columns. Its arguments are cast to `parameters` first."""

    name: str
    parameters: tuple[Type, ...]
    type: Type
    build: Callable[..., pl.Expr]


@dataclass(frozen=True, eq=False)
class Measure:
    """One running value of an aggregate."""

    lift: Callable[[pl.Expr], pl.Expr]
    """The running value of a single row. A null argument must count for nothing."""
    merge: Callable[[pl.Expr], pl.Expr]
    """Reduces any number of running values to one."""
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

    @property
    def retracts(self) -> bool:
        return all(measure.retracts for measure in self.measures)


Builtin = Callable[[Sequence[Type]], Kernel | Aggregate]
"""Picks the implementation for some argument types, or raises ScriptError."""


@dataclass(frozen=True, eq=False)
class Udf:
    """A user's Python function, called once for each row."""

    name: str
    call: Callable[..., Any]
    output_schema: str | None
    file: str
    digest: str
    """Of the file's contents."""
    bytes_as_text: bool
    """It was written for Jython, where a bytearray serves as a string."""
