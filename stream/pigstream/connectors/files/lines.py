"""Files as Hadoop cuts them into lines: at LF, CRLF or a lone CR, after any byte-order mark."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import polars as pl

from pigstream.connectors.files.compression import reading
from pigstream.model.errors import JobError, ScriptError

BLOCK_BYTES = 4 << 20
LONGEST_LINE = 64 << 20


def whole_lines(data: IO[bytes], name: object, size: int) -> Iterator[bytes]:
    """The bytes as they are, in blocks of about `size` that end where a line does."""
    unfinished = b""
    while more := data.read(max(size, len(unfinished))):
        # A CR at the very end may be half of a CRLF.
        end = more.rfind(b"\n") + 1 or more.rfind(b"\r", 0, -1) + 1
        if end:
            yield unfinished + memoryview(more)[:end]
        unfinished = more[end:] if end else unfinished + more
        if len(unfinished) > LONGEST_LINE:
            raise _too_long(name)
    if unfinished:
        yield unfinished


def blocks(file: Path, size: int | None = None) -> Iterator[bytes]:
    """Whole lines, each ending in LF."""
    with reading(file) as data:
        mark = codecs.BOM_UTF8
        for block in whole_lines(data, file, size or BLOCK_BYTES):
            block, mark = block.removeprefix(mark), b""
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if block:
                yield block if block.endswith(b"\n") else block + b"\n"


def check_encoding(name: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ScriptError(f"unknown encoding {name!r}", "try cp1252 or utf-16") from None


def text_blocks(file: Path, encoding: str) -> Iterator[str]:
    """As `blocks`, for a file that must be text."""
    with reading(file) as data, io.TextIOWrapper(data, encoding) as text:
        try:
            mark = "\ufeff"
            while block := text.read(BLOCK_BYTES):
                if len(rest := text.readline(LONGEST_LINE)) == LONGEST_LINE:
                    raise _too_long(file)
                yield (block + rest).removeprefix(mark).removesuffix("\n") + "\n"
                mark = ""
        except UnicodeError as error:
            hint = (
                "save it as UTF-8, or add an option such as 'encoding=cp1252' or 'encoding=utf-16'"
            )
            raise JobError(f"{file} is not {encoding} text", hint) from error


def _too_long(file: object) -> JobError:
    return JobError(f"{file} has a line longer than the limit of {LONGEST_LINE >> 20} MiB")


def is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or pl.Series([block]).cast(pl.String).len() == 1
    except pl.exceptions.ComputeError:
        return False


def lines_of(block: bytes) -> pl.Series:
    """With U+FFFD for bytes that are not UTF-8."""
    text = pl.Series("line", [block.decode(errors="replace")])
    return text.str.split("\n").explode(empty_as_null=False).head(-1)


def keeping_bytes(block: bytes, parse: Callable[[bytes], pl.DataFrame]) -> pl.DataFrame:
    """Parse a block that may not be UTF-8. If it is not, the text that results is bytes.

    Polars parses only text. Latin-1 gives each byte a character, so nothing is lost on the way.
    """
    if is_utf8(block):
        return parse(block)
    parsed = parse(block.decode("latin-1").encode())
    return pl.DataFrame([_as_bytes(column) for column in parsed])


def _as_bytes(column: pl.Series) -> pl.Series:
    def encoded(texts: Iterable[str | None]) -> list[bytes | None]:
        return [None if text is None else text.encode("latin-1") for text in texts]

    if column.dtype == pl.String:
        return pl.Series(column.name, encoded(column), pl.Binary)
    return pl.Series(column.name, map(encoded, column.to_list()), pl.List(pl.Binary))
