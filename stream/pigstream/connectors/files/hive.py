"""`partition=FIELD,...`: a `FIELD=VALUE` subfolder for each value, as Hive lays them out.

The fields stay in the files too. So a value that no folder can be named after is not lost, and
every loader reads the rows back as they were.
"""

import hashlib
import re
from collections.abc import Iterator
from urllib.parse import quote

import polars as pl

from pigstream.functions.casts.printing import to_text
from pigstream.model.errors import ScriptError
from pigstream.model.options import key_positions
from pigstream.model.types import Atom, Schema, public_names

NULL = "__HIVE_DEFAULT_PARTITION__"
LONGEST_NAME = 255  # what file systems allow
_COLUMN = "partition "


def columns(schema: Schema, fields: str) -> dict[str, pl.Expr]:
    """The value of each, as bytes."""
    names, found = public_names(schema), {}
    for position in key_positions(schema, fields, "partition"):
        name, field = names[position], schema[position]
        if not isinstance(field.type, Atom):
            raise ScriptError(f"cannot partition by {name}, which is not a single value")
        if not re.fullmatch(r"[A-Za-z]\w{0,99}", name, re.ASCII):
            raise ScriptError(f"cannot name a folder after {name}", "give it a plain name with AS")
        value = pl.col(field.column)
        text = value if field.type is Atom.BYTES else to_text(value, field.type)
        found[_COLUMN + name] = text.cast(pl.Binary)
    return found


def split(rows: pl.DataFrame, *, folds_case: bool) -> Iterator[tuple[list[str], pl.DataFrame]]:
    """The names that lead to each subfolder, and its rows."""
    if not (keys := [column for column in rows.columns if column.startswith(_COLUMN)]):
        yield [], rows
        return
    names = [key.removeprefix(_COLUMN) for key in keys]
    for values, own in rows.partition_by(keys, include_key=False, as_dict=True).items():
        yield [segment(*pair, folds_case) for pair in zip(names, values, strict=True)], own


def segment(name: str, value: bytes | None, folds_case: bool = False) -> str:
    if value is None:
        return f"{name}={NULL}"
    # Readers refuse a whole folder if one name does not decode to UTF-8.
    text = quote(value[:LONGEST_NAME].decode(errors="backslashreplace"), safe="")
    if text == NULL or text.upper() == "NULL":
        text = _escaped(text[0]) + text[1:]
    if folds_case:  # or `US` and `us` would share a folder
        text = re.sub(r"%..|([A-Z])", lambda m: _escaped(m[1]) if m[1] else m[0], text)
    if len(whole := f"{name}={text}") <= LONGEST_NAME:
        return whole
    start = re.sub(r"%.?$|%[89A-F].", "", whole[: LONGEST_NAME - 33])
    return f"{start}~{hashlib.sha256(value).hexdigest()[:32]}"


def _escaped(character: str) -> str:
    return f"%{ord(character):02X}"
