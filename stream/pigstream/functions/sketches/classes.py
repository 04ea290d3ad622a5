"""The theta classes of Apache's datasketches-pig, which give a sketch inside a tuple."""

from dataclasses import replace

from pigstream.functions.nested import pack
from pigstream.functions.sketches import sets
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import Atom, Member, TupleOf

_SKETCH = TupleOf((Member("Sketch", Atom.BYTES),))
_BOUNDS = TupleOf(tuple(Member(n, Atom.DOUBLE) for n in ("Estimate", "UpperBound", "LowerBound")))


def _in_a_tuple(name: str) -> Builtin:
    def choose(call: Call) -> Aggregate | Kernel:
        plain = sets.BUILTINS[name](call)
        if isinstance(plain, Aggregate):
            finish, own_name = plain.finish, f"({plain.name})"
            return replace(plain, name=own_name, type=_SKETCH, finish=lambda *m: pack([finish(*m)]))
        build, fails = plain.build, plain.fails
        assert fails is not None
        return replace(
            plain,
            type=_SKETCH,
            build=lambda *values: pack([build(*values)]),
            fails=lambda result, *values: fails(result.struct.field("0"), *values),
        )

    return choose


_THETA: dict[str, Builtin] = {
    "AexcludeB": _in_a_tuple("SKETCH_DIFFERENCE"),
    "DataToSketch": _in_a_tuple("SKETCH"),
    "ErrorBounds": sets.reading(
        "ErrorBounds",
        _BOUNDS,
        lambda s: {"0": s.get_estimate(), "1": s.get_upper_bound(2), "2": s.get_lower_bound(2)},
    ),
    "Estimate": sets.reading("Estimate", Atom.DOUBLE, lambda sketch: sketch.get_estimate()),
    "Union": _in_a_tuple("SKETCH_UNION"),
}
BUILTINS = {f"org.apache.datasketches.pig.theta.{name}": made for name, made in _THETA.items()}
