"""A script moves to a stream by changing its LOADs, and each batch then has Pig's rows."""

import re
import shutil
from collections import Counter

import pytest

import pigstream
from tests.pig import oracle

DATA = oracle.HERE / "data"
LOAD = re.compile(r"LOAD '\$data/([\w.]+)'(?: USING PigStorage\((?:'([^']*)')?\))?(?=\s*(?:AS|;))")


def moves(case):
    """A stream cannot load what it stores, and has only its own formats."""
    text = case.read_text()
    files = [load[0] for load in LOAD.findall(text)]
    if "MultiStorage" in text:
        return False
    return 0 < len(files) == text.count("LOAD ") and all((DATA / f).is_file() for f in files)


CASES = list(filter(moves, oracle.CASES))


def on_streams(work, script, batches):
    """Each file of a folder is a batch, and short batches run together as one span."""

    def streamed(load):
        (folder := work.folder / "in" / load[1]).mkdir(parents=True, exist_ok=True)
        for batch in range(batches):
            shutil.copy(DATA / load[1], folder / str(batch))
        options = f"'delimiter={load[2]}'" if load[2] else ""
        return f"LOAD '{folder}' USING FileStream({options})"

    return work.write("job.pig", LOAD.sub(streamed, script.read_text()).encode())


@pytest.mark.parametrize("batches", [1, 3])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_each_batch_has_pigs_rows(work, case, batches):
    script, out = on_streams(work, case, batches), work.folder / "out"
    if (expected := oracle.expected(case)) == oracle.FAILS:
        with pytest.raises(pigstream.PigstreamError):
            counts = pigstream.run(script, params=oracle.parameters(out))
            if counts["rejected"]:  # what ends a batch script rejects a stream's row
                raise pigstream.PigstreamError("rejected")
        return
    pigstream.run(script, params=oracle.parameters(out), name="job", max_rejects=1)
    written, rejects = oracle.outputs(out), work.rejects()
    # Pig writes a field that holds the delimiter, and so corrupts the row. A stream rejects it.
    assert all("delimiter or a line break" in row["reason"] for row in rejects)
    assert written.keys() == expected.keys()
    for name, lines in expected.items():
        if name in {row["origin"] for row in rejects}:
            assert Counter(written[name]) < Counter(lines * batches)
        else:
            in_order = name.startswith("sorted")
            assert written[name] == (lines * batches if in_order else sorted(lines * batches)), name
