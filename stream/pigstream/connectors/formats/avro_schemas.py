"""A writer's Avro schema: its shape, and a copy of it that is safe to decode any bytes with."""

import json
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import fastavro
import polars as pl

from pigstream.connectors.formats import shapes
from pigstream.connectors.formats.avro import ATOMS, kind_of
from pigstream.connectors.formats.shapes import Shape, Values
from pigstream.functions.casts import big
from pigstream.functions.casts.zones import DAY
from pigstream.model.types import Atom

DEEPEST = 32
"""Records within records."""

_MOST_COLUMNS = 10_000
_PER_MILLISECOND = {"millis": 1, "micros": 1000, "nanos": 1_000_000}
_PYTHON_TYPES = {
    **dict.fromkeys(("int", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    **dict.fromkeys(("string", "enum"), str),
    **dict.fromkeys(("bytes", "fixed"), bytes),
    **{"boolean": bool, "array": list, "map": dict},
}


class AvroSchema:
    def __init__(self, texts: Sequence[str]) -> None:
        """The last text is the schema, and the others define names in it. Raises ValueError."""
        self._named: dict[str, Any] = {}
        try:
            for text in texts:
                # Java's writers do not check defaults.
                self.root = fastavro.parse_schema(
                    json.loads(text), self._named, _ignore_default_error=True
                )
            self.wire = self._wire(self.root, 0, set())
            """Without logical types, and cut off where records nest too deeply."""
            self.parsed = fastavro.parse_schema(self.wire)
        except Exception as error:  # fastavro has no one class for a bad schema
            raise ValueError(str(error)[:200] or type(error).__name__) from error
        kind, root = self._resolved(self.root)
        if not any(self._resolved(s)[0] == "record" for s in (root if kind == "union" else [root])):
            raise ValueError(f"it is of type {kind}, which has no fields")

    def shape(self, newest: "AvroSchema | None" = None) -> Shape:
        """`newest` gives aliases and defaults for the fields that this schema lacks."""
        return self._shape(self.root, newest or self, (newest or self).root)

    def fits_columns(self) -> bool:
        """Polars has no column for a choice of types, or for a type that holds itself."""
        unseen, seen = [(self.root, 0)], 0
        while unseen and (seen := seen + 1) < _MOST_COLUMNS:
            schema, depth = unseen.pop()
            kind, inner = self._resolved(schema)
            if depth > DEEPEST:
                return False
            if kind in ("union", "null") or (isinstance(schema, list) and len(schema) != 2):
                return False
            if kind in ("record", "fixed") and not inner.get("fields", inner.get("size")):
                return False
            if kind == "record":
                unseen += [(field["type"], depth + 1) for field in inner["fields"]]
            elif kind in ("array", "map"):
                unseen.append((inner["items" if kind == "array" else "values"], depth))
        return not unseen

    def _resolved(self, schema: Any) -> tuple[str, Any]:
        kind, schema = kind_of(schema)
        return kind_of(self._named[kind]) if kind in self._named else (kind, schema)

    def _wire(self, schema: Any, depth: int, defined: set[str]) -> Any:
        if isinstance(schema, list):
            return [self._wire(branch, depth, defined) for branch in schema]
        kind, schema = self._resolved(schema)
        if kind == "array":
            if self._takes_no_bytes(schema["items"]):  # so ten bytes could claim 2**62 of them
                raise ValueError("it has an array of items that hold nothing")
            return {"type": kind, "items": self._wire(schema["items"], depth, defined)}
        if kind == "map":
            return {"type": kind, "values": self._wire(schema["values"], depth, defined)}
        if kind not in ("record", "enum", "fixed"):
            return kind
        name = f"type{list(self._named).index(schema['name'])}_{depth}"
        if name in defined:
            return name
        defined.add(name)
        if kind != "record":
            detail = "symbols" if kind == "enum" else "size"
            return {"type": kind, "name": name, detail: schema[detail]}
        if depth == DEEPEST:  # no record is so long; fastavro would recurse until it crashed
            return {"type": "fixed", "name": name, "size": (1 << 31) - 1}
        fields = [
            {"name": field["name"], "type": self._wire(field["type"], depth + 1, defined)}
            for field in schema["fields"]
        ]
        return {"type": kind, "name": name, "fields": fields}

    def _takes_no_bytes(self, schema: Any) -> bool:
        kind, inner = self._resolved(schema)
        if isinstance(schema, list):
            return False
        if kind == "record":
            return all(self._takes_no_bytes(field["type"]) for field in inner["fields"])
        return kind == "null" or (kind == "fixed" and not inner["size"])

    def _shape(self, schema: Any, newest: "AvroSchema", later: Any) -> Shape:
        """`later` is what stands in the same place in the newest schema, if anything does."""
        kind, schema = self._resolved(schema)
        if kind == "union":
            return self._choice([branch for branch in schema if branch != "null"], newest, later)
        later = newest._like(later, kind, schema)
        match kind:
            case "record":
                return self._record(schema["fields"], newest, later.get("fields", []))
            case "array":
                return shapes.Array(self._shape(schema["items"], newest, later.get("items")))
            case "map":
                return shapes.Map(self._shape(schema["values"], newest, later.get("values")))
        return _leaf(kind, schema if isinstance(schema, dict) else {})

    def _like(self, schema: Any, kind: str, other: Any) -> dict[str, Any]:
        """The schema or its branch that is of this kind. Among several, the one named alike."""
        branches = map(self._resolved, schema if isinstance(schema, list) else [schema or "null"])
        found = [branch for its, branch in branches if its == kind and isinstance(branch, dict)]
        if len(found) > 1:
            found = [branch for branch in found if branch.get("name") == other.get("name")]
        return found[0] if found else {}

    def _choice(self, branches: list[Any], newest: "AvroSchema", later: Any) -> Shape:
        numbers: dict[object, int] = {}
        for number, (kind, branch) in enumerate(map(self._resolved, branches)):
            names = kind == "record" and tuple(field["name"] for field in branch["fields"])
            numbers.setdefault(_PYTHON_TYPES.get(kind, names), number)

        def branch_of(value: Any) -> int:
            if type(value) is dict and tuple(value) in numbers:
                return numbers[tuple(value)]
            return numbers[type(value)]

        return shapes.Choice([self._shape(b, newest, later) for b in branches], branch_of)

    def _record(self, fields: list[Any], newest: "AvroSchema", later_fields: list[Any]) -> Shape:
        def member(records: Values, name: str) -> tuple[Values, Shape] | None:
            later = _field(later_fields, [name]) or {}
            names = [name, later.get("name", name), *later.get("aliases", ())]
            if field := _field(fields, names):
                shape = self._shape(field["type"], newest, later.get("type"))
                if isinstance(records, pl.Series):
                    return records.struct[field["name"]], shape
                return list(map(itemgetter(field["name"]), records)), shape
            if (default := newest._default(later.get("default"), later.get("type"))) is None:
                return None
            return [default] * len(records), newest._shape(later["type"], newest, later["type"])

        return shapes.Record(member)

    def _default(self, value: Any, schema: Any) -> Any:
        """As fastavro would have read it. None if it does not fit the schema."""
        for branch in schema if isinstance(schema, list) else [schema or "null"]:
            match *self._resolved(branch), value:
                case "bytes" | "fixed", _, str():
                    return value.encode("latin-1", errors="replace")
                case "float" | "double", _, int():
                    return float(value)
                case "array", array, list():
                    return [self._default(item, array["items"]) for item in value]
                case "map", map, dict():
                    return {key: self._default(item, map["values"]) for key, item in value.items()}
                case "record", record, dict():
                    given = {f["name"]: f.get("default") for f in record["fields"]} | value
                    fields = ((field["name"], field["type"]) for field in record["fields"])
                    return {name: self._default(given[name], type) for name, type in fields}
                case kind, _, _ if _PYTHON_TYPES.get(kind) is type(value):
                    return value
        return None


def _field(fields: list[Any], names: list[str]) -> Any:
    """By the first of these names that a field has, or else by an alias."""
    named = (field for name in names for field in fields if field["name"] == name)
    aliased = (field for field in fields if names[0] in field.get("aliases", ()))
    return next(named, None) or next(aliased, None)


def _leaf(kind: str, schema: dict[str, Any]) -> Shape:
    def decimals(values: Values) -> pl.Series:
        return big.column_of(shapes.decimal(data, scale) for data in shapes.as_list(values))

    scale = schema.get("scale", 0)
    match kind, str(schema.get("logicalType")).removeprefix("local-").split("-"):
        case "int", ["date"]:
            return shapes.moment(lambda days: shapes.as_series(days, pl.Int64()) * DAY)
        case "long", ["timestamp", unit] if unit in _PER_MILLISECOND:
            return shapes.moment(
                lambda t: shapes.as_series(t, pl.Int64()) // _PER_MILLISECOND[unit]
            )
        case "bytes" | "fixed", ["decimal"] if type(scale) is int:
            return shapes.Leaf(Atom.BIGDECIMAL, decimals, lambda data: shapes.decimal(data, scale))
        case "int", _:  # fastavro reads an int as it does a long
            wide = shapes.leaf(Atom.LONG).column
            return shapes.Leaf(Atom.INT, lambda values: wide(values).cast(pl.Int32, strict=False))
    return shapes.leaf(ATOMS[kind])
