"""DataFu's functions, by their class names."""

from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {}
