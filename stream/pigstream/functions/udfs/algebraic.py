"""An `@algebraic` UDF as an Aggregate, so that combiners can do most of its work."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from pigstream.functions.casts.to_python import to_values
from pigstream.functions.merging import patched
from pigstream.functions.nested import by_column, pack
from pigstream.functions.udfs.calling import call_each, no_collections, reason
from pigstream.functions.udfs.loading import Instance
from pigstream.functions.udfs.values import arguments_of, reasons_of, results_of
from pigstream.model.functions import Aggregate, Measure
from pigstream.model.types import Atom, BagOf, Member, TupleOf, Type, form

_ONE_AT_A_TIME = threading.RLock()  # Polars calls from many threads, which no UDF expects


@dataclass(frozen=True)
class Stages:
    initial: Callable[[list[Any]], Any]
    """A bag -> a partial result."""
    merge: Callable[[list[Any]], Any]
    """Several partial results -> one."""
    final: Callable[[Any], Any]

    @classmethod
    def of(cls, udf: Instance) -> "Stages":
        if udf.declared("partial_schema"):
            return cls(udf.method("initial"), udf.method("merge"), udf.method("final"))
        whole = udf.method("exec", "__call__")
        return cls(whole, lambda partials: whole(list(zip(partials))), lambda partial: partial)

    def whole(self, bag: list[Any] | None) -> Any:
        return None if bag is None else self.final(self.initial(bag))


def algebraic_aggregate(udf: Instance, argument: Type, partial: Type, result: Type) -> Aggregate:
    """Its value is a pair: the UDF's result, and why it failed."""
    fold = _Fold(udf, Stages.of(udf), argument, partial, result)
    pair = _tuple_of(result, Atom.CHARARRAY)
    running = form(_tuple_of(argument, partial, Atom.BOOLEAN, Atom.CHARARRAY))

    def lift(value: pl.Expr) -> pl.Expr:
        return pack(
            [value, *(pl.lit(None, form(t)) for t in (partial, Atom.BOOLEAN, Atom.CHARARRAY))]
        )

    measure = Measure(lift, lambda values: by_column(values.implode(), fold.merge, running))
    return Aggregate(
        udf.name, None, pair, (measure,), lambda v: by_column(v, fold.finish, form(pair))
    )


@dataclass(frozen=True)
class _Fold:
    """A running value is (a row's value, a partial result, whether there is one, an error)."""

    udf: Instance
    stages: Stages
    argument: Type
    partial: Type
    result: Type

    def merge(self, groups: pl.Series) -> pl.Series:
        value, partial, merged, error = (pl.element().struct.field(str(i)) for i in range(4))
        parts = groups.to_frame("group").select(
            values=pl.first().list.eval(value.drop_nulls()),
            partials=pl.first().list.eval(partial.filter(merged)),
            error=pl.first().list.eval(error.drop_nulls()).list.first(),
        )
        new, earlier = parts["values"].list.len(), parts["partials"].list.len()
        column, errors = parts["partials"].list.first(), parts["error"]
        needed = ((new > 0) | (earlier > 1)) & errors.is_null()
        if needed.any():
            results, failures = self._merge_each(parts.filter(needed))
            column, errors = patched(column, needed, results), patched(errors, needed, failures)
        nothing = pl.Series(dtype=form(self.argument)).clear(len(groups))
        running = _struct(nothing, column, (new + earlier > 0) & errors.is_null(), errors)
        return pl.select(pl.when(groups.is_not_null()).then(running)).to_series()

    def _merge_each(self, parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        lists = parts["partials"]
        flat = to_values(lists.explode(empty_as_null=False), self.partial)
        ends = lists.list.len().cum_sum().to_list()
        partials = [flat[start:end] for start, end in pairwise([0, *ends])]
        if not parts["values"].list.len().sum():
            return self._call(self.stages.merge, [partials], self.partial)
        type = BagOf((Member(None, self.argument),))
        bags = arguments_of(parts["values"], type, self.udf.source.language)
        return self._call(self._merge_one, [bags, partials], self.partial)

    def _merge_one(self, bag: list[Any], partials: list[Any]) -> Any:
        if bag:
            partials = [*partials, self.stages.initial(bag)]
        return self.stages.merge(partials) if len(partials) > 1 else partials[0]

    def finish(self, running: pl.Series) -> pl.Series:
        _, partial, merged, error = running.struct.unnest().get_columns()
        merged = pl.select(pl.when(error.is_null()).then(merged)).to_series()
        inputs = [to_values(partial, self.partial), merged.to_list()]
        column, errors = self._call(self._finish_one, inputs, self.result)
        return _struct(column, error.fill_null(errors))

    def _finish_one(self, partial: Any, merged: bool | None) -> Any:
        if merged is None:
            return None
        return self.stages.final(partial) if merged else self.stages.whole([])

    def _call(
        self, function: Callable[..., Any], columns: Sequence[list[Any]], to: Type
    ) -> tuple[pl.Series, pl.Series]:
        udf, count = self.udf, len(columns[0])
        with _ONE_AT_A_TIME, no_collections():
            if count:
                udf.setup()
            values, raised = call_each(function, columns, count)
        column, errors = results_of(values, to, udf.name, udf.source.language)
        errors |= {row: reason(udf.name, error, udf.source.file) for row, error in raised.items()}
        return column, reasons_of(errors, count)


def _tuple_of(*types: Type) -> TupleOf:
    return TupleOf(tuple(Member(None, type) for type in types))


def _struct(*columns: pl.Series) -> pl.Series:
    return pl.DataFrame({str(i): column for i, column in enumerate(columns)}).to_struct()
