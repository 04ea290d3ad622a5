import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pigstate.hashing import hash_keys
from pigstate.index import ABSENT, Index

# Few distinct halves, so that keys collide in the table and agree in one half only.
keys = st.lists(st.tuples(st.sampled_from([0, 1, 16, 32, 2**63, 2**64 - 1]), st.integers(0, 12)))
steps = st.lists(st.tuples(st.sampled_from(["insert", "find", "keep"]), keys), max_size=12)


def hashes(pairs):
    return np.array(pairs, np.uint64).reshape(-1, 2)


@given(steps)
def test_behaves_as_a_dict(steps):
    index, model = Index(), {}
    for action, pairs in steps:
        if action == "insert":
            for pair, slot in zip(pairs, index.insert(hashes(pairs)).tolist(), strict=True):
                assert model.setdefault(pair, slot) == slot
        elif action == "keep":
            kept = [pair for pair in model if pair in pairs]
            index.keep(np.array([ABSENT, *(model[pair] for pair in kept)]))
            model = {pair: slot for slot, pair in enumerate(kept, 1)}
        asked = [*pairs, *model]
        assert index.find(hashes(asked)).tolist() == [model.get(pair, ABSENT) for pair in asked]
        assert sorted(model.values()) == list(range(1, index.size))


def test_grows_past_a_block():
    numbers = np.random.default_rng(1).integers(0, 150_000, 200_000)
    index, hashed = Index(), hash_keys(pl.DataFrame({"n": numbers}))
    slots = index.insert(hashed)
    assert len(set(zip(numbers, slots, strict=True))) == len(set(numbers)) == index.size - 1
    assert (index.find(hashed) == slots).all()


def test_hashes_are_xxh3_and_never_change():
    # The first is xxHash's published value for no input.
    assert hash_keys(pl.DataFrame({"k": ["", None]})).tolist() == [
        [0x6001C324468D497F, 0x99AA06D3014798D8],
        [0, 0],
    ]
    assert hash_keys(pl.DataFrame({"n": [0, 42, None]})).tolist() == [
        [0, 1],
        [0x21D16261FB89F7F5, 1],
        [0, 0],
    ]
    spelled = hash_keys(pl.DataFrame({"k": ["3:pig2:42-"]}))
    assert (hash_keys(pl.DataFrame({"a": ["pig"], "b": [42], "c": [None]})) == spelled).all()


@pytest.mark.parametrize(
    "columns",
    [
        {"a": ["ab", "a", "", None, "-", "ab"], "b": ["c", "bc", None, "", None, "c"]},
        {"a": [0.0, -0.0, float("nan"), float("nan"), None, 1.0]},
        {"a": [[1, 2], [12], [], None, [None], [1, 2]]},
        {"a": [{"x": None, "y": None}, None, {"x": 1, "y": None}, {"x": None, "y": 1}]},
        {"a": [b"\xff", b"", None, b"ff"], "b": [True, True, True, True]},
    ],
)
def test_keys_hash_alike_only_if_they_group_together(columns):
    frame = pl.DataFrame(columns)
    hashed = frame.with_columns(hash=pl.Series([str(row) for row in hash_keys(frame).tolist()]))
    assert hashed.n_unique() == frame.n_unique() == hashed["hash"].n_unique()
