"""gzip and bzip2, which a file's suffix asks for."""

import bz2
import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from pigstream.connectors.files.paths import file_errors
from pigstream.model.errors import JobError, ScriptError

SUFFIXES = {".gz": ".gz", ".bz2": ".bz2", ".bz": ".bz2"}
"""A location's suffix, and that of the parts that are written there."""

_OTHERS = (".deflate", ".snappy", ".lz4", ".lzo", ".zst")
_CODECS = {"GzipCodec": ".gz", "BZip2Codec": ".bz2"}
_PIGS_KEYS = [("output.compression.enabled", "output.compression.codec")]
_HADOOPS_KEYS = [
    ("mapred.output.compress", "mapred.output.compression.codec"),
    (
        "mapreduce.output.fileoutputformat.compress",
        "mapreduce.output.fileoutputformat.compress.codec",
    ),
]


def is_compressed(file: Path) -> bool:
    return file.suffix in (*SUFFIXES, *_OTHERS)


@contextmanager
def reading(file: Path) -> Iterator[IO[bytes]]:
    if file.suffix in _OTHERS:
        raise JobError(f"cannot read {file}: only gzip and bzip2 are supported")
    with file_errors(f"read {file}"), file.open("rb") as raw:
        try:
            with _through(raw, file.suffix, "rb") as plain:
                yield plain
        except (EOFError, zlib.error) as error:
            raise JobError(f"cannot read {file}: it is cut short or corrupt ({error})") from error


@contextmanager
def writing(raw: IO[bytes], suffix: str) -> Iterator[IO[bytes]]:
    """`raw` stays open."""
    if suffix in SUFFIXES:
        with _through(raw, suffix, "wb") as plain:
            yield plain
    else:
        yield raw


def _through(raw: IO[bytes], suffix: str, mode: str) -> IO[bytes]:
    match SUFFIXES.get(suffix):
        case ".gz":
            return cast(IO[bytes], gzip.GzipFile("", mode, compresslevel=4, fileobj=raw, mtime=0))
        case ".bz2":
            return cast(IO[bytes], bz2.open(raw, mode))
    return raw


def asked_for(settings: Mapping[str, str], *, hadoops_keys: bool) -> str:
    """The suffix that a script's SET keys ask for, if any."""
    for switch, codec_key in _PIGS_KEYS + _HADOOPS_KEYS * hadoops_keys:
        if settings.get(switch, "").lower() == "true":
            codec = settings.get(codec_key, "")
            if suffix := _CODECS.get(codec.rpartition(".")[2]):
                return suffix
            hint = f"SET {codec_key} to org.apache.hadoop.io.compress.GzipCodec or BZip2Codec"
            raise ScriptError(f"cannot compress with {codec or 'the default codec'}", hint)
    return ""
