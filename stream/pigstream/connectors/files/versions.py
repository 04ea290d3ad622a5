"""Telling one version of a table's files from the next, without reading them."""

import hashlib

from pigstream.connectors.files.paths import file_errors, list_files, matching_paths, parts_of
from pigstream.connectors.files.table import FileTable
from pigstream.model.connectors import Table


def version_of(table: Table) -> tuple[str, bool]:
    """A digest, which is empty if the table has no files, and whether each folder has _SUCCESS."""
    if not isinstance(table, FileTable):
        return "", True
    with file_errors(f"read {table.location}"):
        matches = (match for part in parts_of(table.location) for match in matching_paths(part))
        marks = [match / "_SUCCESS" for match in matches if match.is_dir()]
        present = [mark for mark in marks if mark.exists()]
        stats = ((file, file.stat()) for file in (*list_files(table.location), *present))
        facts = [(str(file), stat.st_size, stat.st_mtime) for file, stat in stats]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20], len(present) == len(marks)
