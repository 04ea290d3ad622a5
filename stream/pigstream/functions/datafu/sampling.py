"""datafu.pig.sampling."""

import hashlib
import struct
from functools import lru_cache, reduce
from typing import Any

import polars as pl

from pigstream.functions.bag_items import bag_type
from pigstream.functions.by_row import Thrown, by_row
from pigstream.functions.constructors import options
from pigstream.functions.datafu.bags import of_bags
from pigstream.functions.signatures import fits, mismatch
from pigstream.functions.strings import utf16
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, Type

_KEYS = (Atom.CHARARRAY, Atom.BYTES, Atom.INT, Atom.LONG, Atom.DOUBLE, Atom.FLOAT, Atom.BOOLEAN)


def _probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError
    return float(text)


def _combined(codes: Any, start: int = 0) -> int:
    return reduce(lambda total, code: (31 * total + code) % 2**32, codes, start)


def _hash_code(value: Any, type: Type) -> int:
    """Java's, as an unsigned number."""
    match type:
        case Atom.CHARARRAY:
            return _combined(memoryview(utf16(value)).cast("H"))
        case Atom.BYTES:
            return _combined(memoryview(value).cast("b"), 1)
        case Atom.BOOLEAN:
            return 1231 if value else 1237
    codes = {Atom.INT: ">i", Atom.LONG: ">q", Atom.FLOAT: ">f", Atom.DOUBLE: ">d"}
    assert isinstance(type, Atom)
    high, low = divmod(int.from_bytes(struct.pack(codes[type], value)), 2**32)
    return high ^ low


def _by_key(call: Call) -> Kernel:
    def read(probability: str, salt: str = "") -> tuple[float, int]:
        return float(probability), _hash_code(salt, Atom.CHARARRAY)

    probability, seed = options("SampleByKey", call, read, "'0.1', 'salt'")
    if not call.types or not all(type in _KEYS for type in call.types):
        raise mismatch("SampleByKey", call.types, "one or more texts, numbers or booleans")

    @lru_cache(maxsize=1 << 16)
    def is_kept(*key: Any) -> bool:
        if None in key:
            raise Thrown("the key is null")
        code = _combined(map(_hash_code, key, call.types))
        digest = hashlib.sha1(struct.pack(">II", seed, code), usedforsecurity=False).digest()
        return (int.from_bytes(digest[:4], signed=True) / (2**31 - 1) + 1) / 2 <= probability

    return by_row("SampleByKey", call.types, Atom.BOOLEAN, is_kept)


def _sample(bag: pl.Expr, count: pl.Expr) -> pl.Expr:
    return bag.list.sample(pl.min_horizontal(count.cast(pl.Int64).clip(0), bag.list.len()))


def _simple(call: Call) -> Kernel:
    name, takes = "SimpleRandomSample", "a bag, and the share of it to keep"
    type, rest = bag_type(name, call.types[:1], takes), call.types[1:]
    if len(rest) > 2 or not all(fits(number, Atom.DOUBLE) for number in rest):
        raise mismatch(name, call.types, takes)
    defined = [] if rest else [pl.lit(options(name, call, _probability, "'0.1'"))]

    def build(bag: pl.Expr, *given: pl.Expr) -> pl.Expr:
        return _sample(bag, (bag.list.len() * [*given, *defined][0]).ceil().fill_nan(None))

    return of_bags(name, call, (type, *[Atom.DOUBLE] * len(rest)), type, build)


def _reservoir(call: Call) -> Kernel:
    name = "ReservoirSample"
    type = bag_type(name, call.types, "a bag")
    count = options(name, call, lambda count: min(int(count), 2**31), "'100'")
    return of_bags(name, call, (type,), type, lambda bag: _sample(bag, pl.lit(count)))


BUILTINS: dict[str, Builtin] = {
    "ReservoirSample": _reservoir,
    "SampleByKey": _by_key,
    "SimpleRandomSample": _simple,
}
