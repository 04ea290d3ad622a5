"""Grunt's commands where the driver of a URL differs from a local disk."""

import uuid

import fsspec
import pytest

import pigstream

STORE = fsspec.filesystem("memory")


@pytest.fixture
def bucket():
    name = f"/{uuid.uuid4().hex}"
    STORE.pipe({f"{name}/{key}": b"x\n" for key in ("a/f", "[a]/f")})
    return name


def keys(bucket):
    return [key.removeprefix(f"{bucket}/") for key in STORE.find(bucket)]


def test_a_name_that_looks_like_a_glob_removes_only_itself(work, bucket):
    work.run(f"rmf memory:/{bucket}/[a]\n")
    assert keys(bucket) == ["a/f"]


def test_rmdir_spares_a_folder_that_holds_something(work, bucket):
    with pytest.raises(pigstream.PigstreamError, match="not an empty folder"):
        work.run(f"fs -rmdir memory:/{bucket}/a\n")
    assert "a/f" in keys(bucket)


def test_dots_lead_up_and_a_slash_names_a_folder(work, bucket):
    work.run(f"cd memory:/{bucket}/a\ncp f ../new/\n")
    assert "new/f" in keys(bucket)


@pytest.mark.parametrize("source", ["a", "a/f"])
def test_getmerge_does_not_write_over_what_it_reads(work, bucket, source):
    with pytest.raises(pigstream.PigstreamError, match="into itself"):
        work.run(f"fs -getmerge memory:/{bucket}/{source} memory:/{bucket}/a/f\n")
    assert STORE.cat(f"{bucket}/a/f") == b"x\n"


def test_overwriting_never_takes_a_whole_bucket_or_a_glob(work, bucket):
    work.write("in", "a\n")
    script = "STORE (LOAD 'in') INTO 'memory:/{}' USING PigStorage(',', '-overwrite true');"
    with pytest.raises(pigstream.PigstreamError, match="a whole bucket"):
        work.run(script.format(bucket))
    work.run(script.format(f"{bucket}/[a]"))
    assert "a/f" in keys(bucket) and "[a]/f" not in keys(bucket)
