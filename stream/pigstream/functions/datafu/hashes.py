"""datafu.pig.hash."""

from collections.abc import Callable

import polars as pl

from pigstream.functions.constructors import options
from pigstream.functions.signatures import overloads
from pigstream.functions.strings import null_fails
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import Atom


def _digest(name: str, default: str, ways: Callable[[pl.Expr], dict[str, pl.Expr]]) -> Builtin:
    def choose(call: Call) -> Kernel | Aggregate:
        known = list(ways(pl.element()))
        way = options(name, call, lambda way=default: known[known.index(way)], repr(known[-1]))
        kernel = Kernel(
            name, (Atom.CHARARRAY,), Atom.CHARARRAY, lambda text: ways(text)[way], null_fails(name)
        )
        return overloads(kernel)(call)

    return choose


def _md5(text: pl.Expr) -> dict[str, pl.Expr]:
    from polars_hash import NonCryptographicHashingNameSpace

    digits = NonCryptographicHashingNameSpace(text).md5()
    return {"hex": digits, "base64": digits.str.decode("hex").bin.encode("base64")}


def _sha(text: pl.Expr) -> dict[str, pl.Expr]:
    from polars_hash import CryptographicHashingNameSpace, NonCryptographicHashingNameSpace

    sha2 = CryptographicHashingNameSpace(text)
    sha1 = NonCryptographicHashingNameSpace(text).sha1()
    return {"1": sha1, "256": sha2.sha2_256(), "384": sha2.sha2_384(), "512": sha2.sha2_512()}


BUILTINS: dict[str, Builtin] = {
    "MD5": _digest("MD5", "hex", _md5),
    "SHA": _digest("SHA", "256", _sha),
}
