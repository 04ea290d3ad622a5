"""Calling a user's function for the rows of a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions.udfs import calling
from pigstream.functions.udfs.values import SLICE_ROWS, arguments_of, reasons_of, results_of
from pigstream.model.connectors import ERROR
from pigstream.model.errors import JobError
from pigstream.model.types import NUMBERS, Atom, Ragged, Type, form
from pigstream.operators.expressions import evaluate
from pigstream.operators.scope import Rows
from pigstream.plan.expressions import Expr
from pigstream.plan.nodes import CallUdf

_MASK = "mask"
_VECTOR_ROWS = 250_000


def call_udf(node: CallUdf, rows: Rows) -> pl.DataFrame:
    """The rows, with the result and an ERROR column."""
    arguments = {f"argument{i}": value for i, value in enumerate(node.arguments)}
    frame = evaluate(rows, {**arguments, _MASK: node.mask}).collect()
    mask = frame[_MASK].fill_null(False)
    selected = frame.select(_MASK, *arguments).filter(mask)
    results = (_call_distinct if node.udf.pure else _call_all)(node, selected)
    if not mask.all():
        results = results[pl.select(pl.when(mask).then(mask.cum_sum() - 1)).to_series()]
    return frame.drop(_MASK, *arguments).with_columns(results.get_columns())


def _call_distinct(node: CallUdf, selected: pl.DataFrame) -> pl.DataFrame:
    # To Polars, -0.0 and 0.0 are one key, but their inverses are not.
    signs = [(1 / pl.col(n)).alias(f"1/{n}") for n, t in selected.schema.items() if t.is_float()]
    keys = selected.with_columns(signs)
    firsts = keys.with_row_index("row").select(pl.col("row").min().over(keys.columns)).to_series()
    is_first = firsts == pl.int_range(selected.height, eager=True)
    return _call_all(node, selected.filter(is_first))[(is_first.cum_sum() - 1).gather(firsts)]


def _call_all(node: CallUdf, selected: pl.DataFrame) -> pl.DataFrame:
    results = [pl.DataFrame(schema={node.output.column: form(node.output.type), ERROR: pl.String})]
    call, size = (_by_column, _VECTOR_ROWS) if node.udf.vectorised else (_by_row, SLICE_ROWS)
    for part in selected.iter_slices(size):
        node.udf.setup()
        with calling.no_collections():
            column, errors = call(node, part)
        reasons = reasons_of(errors, part.height)
        results.append(pl.DataFrame({node.output.column: column, ERROR: reasons}))
        if errors and node.udf.fatal:
            results.append(results[0].clear(selected.height - sum(map(len, results))))
            break
    return pl.concat(results)


def _by_row(node: CallUdf, selected: pl.DataFrame) -> tuple[pl.Series, dict[int, str]]:
    udf, types = node.udf, [argument.type for argument in node.arguments]
    pairs = zip(selected.get_columns()[1:], types, strict=True)
    columns = [arguments_of(column, type, udf.language) for column, type in pairs]

    def spreading(*values: Any) -> Any:
        return udf.call(*_spread(values, types))

    function = spreading if any(isinstance(type, Ragged) for type in types) else udf.call
    values, raised = calling.call_each(function, columns, selected.height, udf.fatal)
    column, errors = results_of(values, node.output.type, udf.name, udf.language)
    return column, errors | {i: calling.reason(udf.name, x, udf.file) for i, x in raised.items()}


def _spread(values: Sequence[Any], types: Sequence[Type]) -> list[Any]:
    """A row without a schema gives an argument for each of its fields."""
    pairs = zip(values, types, strict=True)
    return [x for v, type in pairs for x in (v or () if isinstance(type, Ragged) else [v])]


def _by_column(node: CallUdf, selected: pl.DataFrame) -> tuple[pl.Series, dict[int, str]]:
    """If the call raises, each half is tried alone, down to the rows that are at fault."""
    udf, to, count = node.udf, node.output.type, selected.height
    try:
        with calling.printing_to_stderr():
            result = udf.call(*map(_series, selected.get_columns()[1:], node.arguments))
            result = pl.select(result).to_series() if isinstance(result, pl.Expr) else result
    except calling.RAISED as error:
        why = calling.reason(udf.name, error, udf.file)
    else:
        return _column_of(node, result, count)
    if count == 1:
        return pl.Series(dtype=form(to)).clear(1), {0: why}
    half = count // 2
    left, errors = _by_column(node, selected[:half])
    if errors and udf.fatal:
        return left.clear(count), errors
    right, more = _by_column(node, selected[half:])
    return left.append(right), errors | {half + row: why for row, why in more.items()}


def _series(column: pl.Series, argument: Expr) -> pl.Series:
    if argument.type is Atom.DATETIME:
        return column.struct["instant"].cast(pl.Datetime("ms", "UTC"))
    return column.clone()  # the function may change it in place


def _column_of(node: CallUdf, result: Any, count: int) -> tuple[pl.Series, dict[int, str]]:
    udf, to = node.udf, node.output.type
    is_array = isinstance(result, np.ndarray) and result.ndim > 0
    found = len(result) if is_array or isinstance(result, pl.Series | list) else None
    if found != count:
        what = f"a {type(result).__name__}" if found is None else f"{found} values for {count} rows"
        hint = (
            "a vectorised function returns a Series, an array or a list, with a value for each row"
        )
        raise JobError(f"{udf.name} returned {what}", hint, node.origin.place)
    if is_array and result.ndim == 1 and result.dtype.kind in "bif":
        result = pl.Series(result)
    if isinstance(result, pl.Series):
        if result.dtype == form(to):
            return result, {}
        if result.dtype.is_numeric() and to in NUMBERS:
            column = result.cast(form(to), strict=False)
            if column.null_count() == result.null_count():
                return column, {}
        result = result.to_list()
    return results_of(result, to, udf.name, udf.language)
