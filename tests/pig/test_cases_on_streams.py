"""A script moves to a stream by changing its LOADs, and each batch then has Pig's rows."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import pigstream
from tests.pig import oracle

DATA = oracle.HERE / "data"
LOAD = re.compile(
    r"LOAD '(?P<location>[^']*\$data/[^']*)'"
    r"(?: USING (?P<loader>[\w.]+)(?:\((?P<arguments>(?:'(?:[^'\\]|\\.)*'|[, ])*)\))?)?"
)

DIFFERS = {
    # It loads what it stores. A stream has no "afterwards", and keeps such rows in state.
    "timing_store_then_load": "StateStore",
    # These order STOREs and commands in time. A stream's commands run once, before any row.
    "timing_run_and_exec": "cannot use exec",
    "timing_file_commands": "there is no file or folder .*out/a",
}
"""The scripts that cannot be streams, and what their errors say."""

SEVERAL_FILES = {"files_globs"}
"""Each file is a batch, so their LOADs stay on the folders that they name, and are not repeated."""

NAMED_TWICE = {("files_globs", "list")}
"""Pig reads a file as often as a list names it. On a stream, a file is one batch."""

STORED_FROM = {("files_csv_excel", "unquoted"): "multi"}
"""A reject names its alias, which is usually its folder's name too."""


def on_streams(work, script, batches):
    """Each file of a folder is a batch, and short batches run together as one span."""

    def streamed(load):
        location, loader, arguments = load["location"], load["loader"], load["arguments"]
        path = Path(location.replace("$data", str(DATA)))
        files = sorted(path.glob("[!._]*") if path.is_dir() else path.parent.glob(path.name))
        if len(files) == 1 and script.stem not in SEVERAL_FILES:
            location = work.folder / "in" / files[0].relative_to(DATA)
            for batch in range(batches):
                (folder := location / str(batch)).mkdir(parents=True, exist_ok=True)
                shutil.copy(files[0], folder)
            for sidecar in files[0].parent.glob(".pig_*"):
                shutil.copy(sidecar, location)
        if path.parent == DATA and loader in (None, "PigStorage") and "'-" not in (arguments or ""):
            options = f"'delimiter={arguments[1:]}" if arguments else ""
        else:
            options = ", ".join(filter(None, [f"'loader={loader or 'PigStorage'}'", arguments]))
        return f"LOAD '{location}' USING FileStream({options})"

    text, loads = LOAD.subn(streamed, script.read_text())
    assert loads or "LOAD " not in text
    return work.write("job.pig", text.encode())


@pytest.mark.parametrize("name", DIFFERS)
def test_a_script_that_cannot_be_a_stream_says_why(work, name):
    script = on_streams(work, oracle.HERE / "cases" / f"{name}.pig", 1)
    with pytest.raises(pigstream.PigstreamError, match=DIFFERS[name]):
        pigstream.run(script, params=oracle.parameters(work.folder / "out"))


@pytest.mark.parametrize(
    ("case", "batches"),
    [
        pytest.param(case, batches, id=f"{case.stem}-{batches}")
        for case in oracle.CASES
        for batches in ([1] if case.stem in SEVERAL_FILES else [1, 3])
        if case.stem not in DIFFERS
    ],
)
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
    # Nor does a stream write text that is not UTF-8.
    assert all(re.search("a line break|not UTF-8", row["reason"]) for row in rejects)
    assert written.keys() == expected.keys()
    for name, lines in expected.items():
        if STORED_FROM.get((case.stem, name), name) in {row["origin"] for row in rejects}:
            assert Counter(written[name]) < Counter(lines * batches)
        elif (case.stem, name) in NAMED_TWICE:
            assert written[name] == sorted(set(lines))
        elif (case.stem, name) == ("files_csv_excel", "header"):  # once for each part
            assert Counter(written[name]) == Counter(lines * batches) - Counter(
                {"name,note,n": batches - len(list((out / name).glob("part-*")))}
            )
        elif name.endswith(".pig_header"):
            assert written[name] == lines
        else:
            in_order = name.startswith("sorted")
            assert written[name] == (lines * batches if in_order else sorted(lines * batches)), name


def test_a_row_without_a_schema_never_loses_bytes(work):
    work.write("in", b"caf\xe9\n")
    work.run("STORE (LOAD 'in' USING FileStream('loader=PigStorage')) INTO 'out';", name="job")
    assert work.lines() == ["caf\udce9"] or len(work.rejects()) == 1
