"""What the sketches' calls have in common."""

from pigstream.functions.aggregates import only_field
from pigstream.functions.signatures import mismatch
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call
from pigstream.model.types import Atom, TupleOf, Type

_SIZES = {str(2**power) for power in range(5, 16)}


def size_of(name: str, call: Call, default: int) -> int:
    if not call.options:
        return default
    if len(call.options) > 1 or call.options[0] not in _SIZES:
        given = ", ".join(map(repr, call.options))
        hint = f"a size is a power of two from 32 to 32768, as in {name}('{default}')"
        raise ScriptError(f"{name} cannot be made with ({given})", hint)
    return int(call.options[0])


def item_type(name: str, types: tuple[Type, ...]) -> Type:
    """Of a bag whose values are told apart."""
    type = only_field(name, types)
    if not _is_flat(type):
        raise mismatch(name, types, "a bag of simple values, or of tuples of them")
    return type


def _is_flat(type: Type) -> bool:
    if isinstance(type, TupleOf):
        return all(_is_flat(member.type) for member in type.members)
    return isinstance(type, Atom)
