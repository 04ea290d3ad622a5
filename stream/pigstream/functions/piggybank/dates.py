"""PiggyBank's date functions."""

from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {}
