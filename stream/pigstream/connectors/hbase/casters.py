"""Between values and the bytes of cells: as text, or as Java's big-endian numbers."""

import polars as pl

from pigstream.functions.casts import cast
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import by_column, unless_null
from pigstream.model.errors import ScriptError
from pigstream.model.types import UNTYPED, Atom, Type

# NumPy's name for each, which ends with its width.
_FIXED: dict[Type, tuple[str, type[pl.DataType]]] = {
    Atom.BOOLEAN: (">i1", pl.Int8),
    Atom.INT: (">i4", pl.Int32),
    Atom.LONG: (">i8", pl.Int64),
    Atom.FLOAT: (">f4", pl.Float32),
    Atom.DOUBLE: (">f8", pl.Float64),
}


def check_binary(type: Type) -> None:
    if type not in (*_FIXED, *UNTYPED, Atom.CHARARRAY, Atom.NULL):
        hint = "it takes booleans, ints, longs, floats, doubles, chararrays and bytearrays"
        raise ScriptError(f"HBaseBinaryConverter cannot convert {type}", hint)


def from_cell(cell: pl.Expr, to: Type, *, binary: bool) -> pl.Expr:
    if not (binary and to in _FIXED):
        return cast(cell, Atom.BYTES, to)
    layout, dtype = _FIXED[to]
    digits = 2 * int(layout[-1])  # as in Pig, a long cell is cut and a short one padded in front
    fitted = cell.bin.encode("hex").str.slice(0, digits).str.pad_start(digits, "0")
    number = fitted.str.decode("hex").bin.reinterpret(dtype=dtype, endianness="big")
    return number != 0 if to is Atom.BOOLEAN else number


def to_cell(value: pl.Expr, type: Type, *, binary: bool) -> pl.Expr:
    if binary:
        check_binary(type)
    if binary and type in _FIXED:
        layout = _FIXED[type][0]

        def packed(numbers: pl.Series) -> pl.Series:
            data = numbers.fill_null(0).to_numpy().astype(layout)
            return pl.Series(data.view(f"V{layout[-1]}").tolist(), dtype=pl.Binary)

        number = -value.cast(pl.Int8) if type is Atom.BOOLEAN else value
        return unless_null(value, by_column(number, packed, pl.Binary()))
    if type is not Atom.VARIANT:
        return (value if type in (Atom.BYTES, Atom.NULL) else to_text(value, type)).cast(pl.Binary)
    cell = value.struct["text"]
    for kind in _FIXED if binary else ():
        assert isinstance(kind, Atom)
        held = to_cell(cast(value, type, kind), kind, binary=True)
        cell = pl.when(value.struct["kind"] == kind.value).then(held).otherwise(cell)
    return cell
