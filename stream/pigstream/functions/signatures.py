"""Declaring built-ins whose parameters have fixed types."""

from collections.abc import Callable, Sequence

import polars as pl

from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import ALL_NUMBERS, UNTYPED, Atom, Type


def fits(given: Type, parameter: Type) -> bool:
    """Whether Pig casts one to the other without being asked."""
    if given in ALL_NUMBERS and parameter in ALL_NUMBERS:
        return ALL_NUMBERS.index(given) <= ALL_NUMBERS.index(parameter)
    return given == parameter or given in UNTYPED or given is Atom.NULL


def overloads(*kernels: Kernel) -> Builtin:
    """Takes the kernel that matches exactly, or else the first that needs the least widening."""

    def choose(call: Call) -> Kernel:
        types = call.types
        fitting = [
            kernel
            for kernel in kernels
            if len(kernel.parameters) == len(types) and all(map(fits, types, kernel.parameters))
        ]
        if not fitting:
            takes = " or ".join(spell(kernel.parameters) for kernel in kernels)
            raise mismatch(kernels[0].name, types, takes)
        return min(fitting, key=lambda k: (k.parameters != tuple(types), _widening(types, k)))

    return choose


def _widening(types: Sequence[Type], kernel: Kernel) -> int:
    pairs = zip(types, kernel.parameters, strict=True)
    return sum(ALL_NUMBERS.index(to) for given, to in pairs if given in ALL_NUMBERS)


def failing(message: str, *, given: int) -> Callable[..., pl.Expr]:
    """A Kernel's `fails`: its result is null although the first `given` arguments are not.

    The message has a `{}` for each argument.
    """

    def fails(result: pl.Expr, *arguments: pl.Expr) -> pl.Expr:
        lost = pl.all_horizontal(result.is_null(), *(a.is_not_null() for a in arguments[:given]))
        shown = [pl.when(lost).then(a).cast(pl.String).str.head(80) for a in arguments]
        first = pl.when(lost).then(shown[0].fill_null("null"))
        return pl.format(message, first, *(text.fill_null("null") for text in shown[1:]))

    return fails


def fixed(
    name: str, parameters: Sequence[Type], result: Type, build: Callable[..., pl.Expr]
) -> Builtin:
    return overloads(Kernel(name, tuple(parameters), result, build))


def mismatch(name: str, types: Sequence[Type], takes: str) -> ScriptError:
    return ScriptError(f"{name} cannot take {spell(types)}", f"it takes {takes}")


def spell(types: Sequence[Type]) -> str:
    return f"({', '.join(map(str, types))})"
