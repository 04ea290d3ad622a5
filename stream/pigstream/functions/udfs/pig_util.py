"""What a UDF file has without an import. It can also import these from `pig_util`."""

import inspect
import logging
from collections.abc import Callable
from typing import Any, ClassVar

Decorator = Callable[[Any], Any]


def _marking(attribute: str, value: object) -> Decorator:
    def mark(function: Any) -> Any:
        setattr(function, attribute, value)
        return function

    return mark


def outputSchema(schema: str) -> Decorator:
    if not isinstance(schema, str):
        raise TypeError('@outputSchema needs a schema, as in @outputSchema("n:int")')
    return _marking("output_schema", schema)


def outputSchemaFunction(name: str) -> Decorator:
    """The function of that name makes the result's schema from the arguments'."""
    return _marking("output_schema_function", name)


def schemaFunction(name: str) -> Decorator:
    return _marking("is_schema_function", True)


def vectorised(function: Any) -> Any:
    """It takes a Polars Series for each argument, and returns one of the same length."""
    return _marking("is_vectorised", True)(function)


def pure(function: Any) -> Any:
    """Its result depends on its arguments alone, so rows that agree on them share a call."""
    return _marking("is_pure", True)(function)


def algebraic(target: Any) -> Any:
    """On a function of a bag, which can be given a bag of its own results; or, with the schema of
    a partial result, on a class with `initial`, `merge` and `final`."""
    if isinstance(target, str):
        return _marking("partial_schema", target)
    if inspect.isclass(target):
        raise TypeError('a class needs its partial result\'s schema, as in @algebraic("n:long")')
    return _marking("is_algebraic", True)(target)


def setup(function: Any) -> Any:
    """It runs once in each process, before the first call of its file's or its class's UDFs."""
    return _marking("is_setup", True)(function)


class udf_logging:
    """The level that a UDF asks for. It is the UDF's own to pass to `logging`."""

    udf_log_level: ClassVar[int] = logging.INFO

    @classmethod
    def set_log_level_debug(cls) -> None:
        cls.udf_log_level = logging.DEBUG

    @classmethod
    def set_log_level_info(cls) -> None:
        cls.udf_log_level = logging.INFO

    @classmethod
    def set_log_level_warn(cls) -> None:
        cls.udf_log_level = logging.WARNING

    @classmethod
    def set_log_level_error(cls) -> None:
        cls.udf_log_level = logging.ERROR


GIVEN: dict[str, Any] = {
    "outputSchema": outputSchema,
    "outputSchemaFunction": outputSchemaFunction,
    "schemaFunction": schemaFunction,
    "vectorised": vectorised,
    "vectorized": (vectorized := vectorised),
    "pure": pure,
    "algebraic": algebraic,
    "setup": setup,
}
