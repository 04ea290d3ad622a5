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
    """Takes the kernel that matches exactly, or else the first that fits."""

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
        return next((k for k in fitting if k.parameters == tuple(types)), fitting[0])

    return choose


def fixed(
    name: str, parameters: Sequence[Type], result: Type, build: Callable[..., pl.Expr]
) -> Builtin:
    return overloads(Kernel(name, tuple(parameters), result, build))


def mismatch(name: str, types: Sequence[Type], takes: str) -> ScriptError:
    return ScriptError(f"{name} cannot take {spell(types)}", f"it takes {takes}")


def spell(types: Sequence[Type]) -> str:
    return f"({', '.join(map(str, types))})"
