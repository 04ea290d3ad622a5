"""A bad row in state that is read whole is one reject, however many batches read it."""

import pytest

SCRIPT = """
    REGISTER 'u.py' USING python AS u;
    e = LOAD 'in' USING FileStream() AS (k:int, v:int);
    STORE e INTO 's' USING {1};
    STORE (FOREACH (LOAD 's{0}' USING {1}) GENERATE u.inverse(v)) INTO 'out';
"""


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("range", "function", "batches"),
    [
        (",-3,0", "WindowStore()", [0, 1, 1, 6]),
        (",*,0", "WindowStore()", [0, 1, 1, 6]),
        (",0,0", "WindowStore()", [0, 1, 1, 6]),
        (",-3,0,2", "WindowStore()", [1, 1, 1, 7]),
        ("", "StateStore('key=k')", [1, 2, 2, 7]),
    ],
)
def test_each_bad_row_is_rejected_once(work, range, function, batches, restarts):
    work.write("u.py", "@outputSchema('x:double')\ndef inverse(v):\n    return 1 / v\n")
    script = SCRIPT.format(range, function)
    good = [(9, 1)]
    for batch, rows in enumerate([[(1, 0)], [(2, 0), (3, 0)], *[good] * 4, [(4, 0)], good]):
        work.write(f"in/{batch}", rows)
        if restarts:
            work.run(script, name="job", until_caught_up=True)
    work.run(script, name="job")
    assert [row["batch"] for row in work.rejects()] == batches


def test_a_side_tables_bad_row_is_not_rejected_again_by_each_run(work):
    work.write("side", [(1, 0), (2, 1)])
    script = """
        side = FOREACH (LOAD 'side' AS (k:int, v:int)) GENERATE k, 1 % v;
        STORE (JOIN (LOAD 'in' USING FileStream() AS (k:int)) BY k, side BY k) INTO 'out';
    """
    for batch in range(3):
        work.write(f"in/{batch}", [(2,)])
        work.run(script, name="job", until_caught_up=True)
    assert (len(work.lines()), len(work.rejects())) == (3, 1)
