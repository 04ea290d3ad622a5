"""Pig runs UDFs as Python 2. These are the parts of it that Python 3 can be given safely."""

import ast
import functools
import re
from typing import Any


class JythonBytes(str):
    """A bytearray as code written for Python 2 expects it: a string, or an array to convert."""

    __slots__ = ()

    @classmethod
    def of(cls, data: bytes) -> "JythonBytes":
        return cls(data, "utf-8", "surrogateescape")

    def tostring(self) -> "JythonBytes":
        return self

    def __bytes__(self) -> bytes:
        return self.encode(errors="surrogateescape")

    tobytes = __bytes__

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return bytes(self).decode(encoding, errors)


class _AnyText(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, str)

    def __call__(cls, value: Any = "", *decoding: str, **named: str) -> str:
        if decoding or named:
            return str(
                bytes(value, "utf-8") if type(value) is str else bytes(value), *decoding, **named
            )
        return str(value)


class _Unicode(str, metaclass=_AnyText):
    """`str`, but it also decodes a JythonBytes."""


NAMES: dict[str, Any] = {
    "unicode": _Unicode,
    "basestring": str,
    "long": int,
    "xrange": range,
    "unichr": chr,
    "reduce": functools.reduce,
    "cmp": lambda a, b: (a > b) - (a < b),
}
_METHODS = {
    "iteritems": "items",
    "iterkeys": "keys",
    "itervalues": "values",
    "has_key": "__contains__",
}
_INSTEAD = {
    **_METHODS,
    "has_key": "the operator `in`",
    "unicode": "str",
    "basestring": "str",
    "long": "int",
    "xrange": "range",
    "unichr": "chr",
    "reduce": "functools.reduce",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
    "StringIO": "io",
    "cStringIO": "io",
    "cPickle": "pickle",
    "HTMLParser": "html.parser",
    "maxint": "maxsize",
}
_JAVA_PACKAGES = re.compile(r"(javax?|org|com|net|edu|jarray)\b")


def rename_methods(tree: ast.AST) -> None:
    """Those of Python 2's dict, unless the file defines a method of that name itself."""
    nodes = list(ast.walk(tree))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in _METHODS and node.attr not in own:
            node.attr = _METHODS[node.attr]


def hint_for(error: BaseException) -> str | None:
    """If the error comes of code that was written for Jython or Python 2."""
    if isinstance(error, SyntaxError):
        return "UDF files are Python 3"
    if not isinstance(error, NameError | AttributeError | ImportError) or not error.name:
        return None
    if isinstance(error, ImportError) and _JAVA_PACKAGES.match(error.name):
        return "UDF files are Python 3 and cannot import Java classes"
    if error.name in _INSTEAD:
        return f"UDF files are Python 3, which has {_INSTEAD[error.name]} for {error.name}"
    return None
