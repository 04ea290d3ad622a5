"""STREAM: each batch's rows go through one run of the script's command."""

import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl

from pigstream.connectors.formats.delimited import Delimited
from pigstream.model.connectors import ERROR, RAW, VALUE, Wanted
from pigstream.model.errors import JobError, located
from pigstream.model.scratch import Scratch
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Pipe
from pigstream.topology.rejects import Rejects


def pipe(node: Pipe, rows: Rows, rejects: Rejects, kept: dict[str, bytes]) -> Rows:
    """A batch without rows does not start the command. Its other files go in `kept`."""
    with located(node.origin.place):
        line, _ = Delimited(node.sending.delimiter).encode(node.sent)
        receiving = Delimited(node.receiving.delimiter)
        scope = list(rows.scope.columns)
        sent = rows.having(rows.frame.select(*scope, line.cast(pl.Binary).alias(VALUE))).collect()
        batches = sent.partition_by(scope) if scope else [sent][: sent.height]
        answers = [
            _run(node, b"\n".join([*batch[VALUE].to_list(), b""]), kept) for batch in batches
        ]

    records = [record for answer in answers for record in answer]
    wanted = [
        Wanted(field.column, i, field.name, field.type) for i, field in enumerate(node.fields)
    ]
    received = receiving.decode(records, wanted).with_columns(pl.Series(RAW, records, pl.Binary))
    for name in scope:
        owners = np.repeat([batch[name][0] for batch in batches], list(map(len, answers)))
        received = received.with_columns(pl.Series(name, owners, pl.Int64))
    return rows.having(rejects.sift(node, received, rows.scope).drop(ERROR, RAW))


def _run(node: Pipe, data: bytes, kept: dict[str, bytes]) -> list[bytes]:
    with Scratch() as scratch:
        own_files = node.files or node.sending.file or node.receiving.file or node.kept
        folder = _furnished(Path(scratch), node) if own_files else Path.cwd()
        if node.sending.file:
            (folder / node.sending.file).write_bytes(data)
        done = subprocess.run(
            ["bash", "-c", node.command],
            input=b"" if node.sending.file else data,
            stdout=2 if node.receiving.file else subprocess.PIPE,
            cwd=folder,
            env={**os.environ, "PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{folder}"},
        )
        if done.returncode:
            raise JobError(f"`{node.command}` failed with status {done.returncode}")
        for name in (*node.kept, node.receiving.file):
            if name and not (folder / name).exists():
                raise JobError(f"`{node.command}` did not write {name}")
        kept.update((Path(name).name, (folder / name).read_bytes()) for name in node.kept)
        file = node.receiving.file
        return ((folder / file).read_bytes() if file else done.stdout).splitlines()


def _furnished(folder: Path, node: Pipe) -> Path:
    """With links to what is shipped and to all that is in the current folder, which stays clean."""
    links = {entry.name: entry for entry in Path.cwd().iterdir()}
    for file in node.files:
        path, _, name = file.partition("#")
        if not os.path.exists(path):
            raise JobError(f"cannot ship {path}: there is no such file")
        links[Path(name or path).name] = Path(path).absolute()
    for name, target in links.items():
        if name not in (node.sending.file, node.receiving.file, *node.kept):
            (folder / name).symlink_to(target)
    return folder
