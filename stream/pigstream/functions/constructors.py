"""What PiggyBank's and DataFu's classes share: their options, and their results' names."""

import zlib
from collections.abc import Callable
from typing import TypeVar

from pigstream.functions.bag_items import bag_type
from pigstream.functions.signatures import mismatch, spell
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call
from pigstream.model.types import BagOf, is_ragged

T = TypeVar("T")


def options(name: str, call: Call, read: Callable[..., T], example: str) -> T:
    """`read` takes the arguments of the DEFINE, and raises ValueError if they are wrong."""
    try:
        return read(*call.options)
    except (TypeError, ValueError):
        given = ", ".join(map(repr, call.options))
        hint = f"give it arguments in a DEFINE, as in {name}({example})"
        raise ScriptError(f"{name} cannot be made with ({given})", hint) from None


def label(name: str, call: Call) -> str:
    """Pig numbers the results, so that their flattened fields clash with no others."""
    signature = f"{call.names}{call.options}{spell(call.types)}"
    return f"{name.lower()}_{zlib.crc32(signature.encode()) % 100_000}"


def bag_with_schema(name: str, call: Call) -> BagOf:
    takes = "a bag that has a schema"
    type = bag_type(name, call.types, takes)
    if is_ragged(type.members):
        raise mismatch(name, call.types, takes)
    return type
