"""Results of one shape take a quicker way into a column, which must change nothing."""

from hypothesis import given
from hypothesis import strategies as st

from pigstream.functions.casts.from_python import to_column
from pigstream.functions.udfs.values import results_of
from pigstream.model.types import Atom, BagOf, Member, TupleOf

ATOMS = [Atom.INT, Atom.LONG, Atom.DOUBLE, Atom.CHARARRAY, Atom.BOOLEAN, Atom.VARIANT]
VALUES = [
    st.integers(-9, 9),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(max_size=2),
    st.booleans(),
]


@st.composite
def shapes(draw, depth=2):
    """A type, and a strategy for values of about its shape."""
    kind = draw(st.sampled_from([Atom, TupleOf, BagOf] if depth else [Atom]))
    if kind is Atom:
        values = draw(st.lists(st.sampled_from([*VALUES, st.none()]), min_size=1, max_size=2))
        return draw(st.sampled_from(ATOMS)), st.one_of(values)
    parts = draw(st.lists(shapes(depth - 1), min_size=1, max_size=2))
    type = kind(tuple(Member(None, type) for type, _ in parts))
    row = draw(st.sampled_from([st.tuples(*(values for _, values in parts)), parts[0][1]]))
    return type, row if kind is TupleOf else st.lists(row, max_size=3)


@given(shapes(), st.data())
def test_the_quick_way_agrees_with_the_general_one(shape, data):
    type, values = shape[0], data.draw(st.lists(shape[1], min_size=1, max_size=4))
    column, errors = results_of(values, type, "f", "python")
    expected, misfits = to_column(values, type)
    assert (column.dtype, column.to_list()) == (expected.dtype, expected.to_list())
    assert errors.keys() == misfits
