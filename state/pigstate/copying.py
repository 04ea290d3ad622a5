"""Copying one commit of a job, which may be running, into an empty store.

The job is never held up. If it deletes a blob before that is copied, the copy moves on to the
newest commit, and keeps the blobs that the two share. Each round has less to do than the last.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from pigstate import records
from pigstate.errors import MovedOn, StateError
from pigstate.journal import Journal
from pigstate.records import Blob, Head, Manifest
from pigstate.store import Store, in_groups

_ROUNDS = 20
_WRITTEN_BYTES = 16 << 20


def copy(source: Store, target: Store, wanted: Callable[[str], bool] = lambda _: True) -> bool:
    """Copy the `wanted` series. False, with nothing changed, if the target holds a job.

    The target's head is written last, once every blob has been read back into a frame.
    """
    if target.head() is not None:
        return False
    prefix = f"0/{uuid.uuid4().hex[:12]}"  # no owner has epoch 0, so no name can be taken
    copies: dict[str, Blob] = {}
    try:
        journal, blobs = _copy_blobs(source, target, wanted, prefix, copies)
    except BaseException:
        with suppress(StateError):
            target.delete([blob.name for blob in copies.values()])
        raise
    name = f"{prefix}/manifest"
    manifest = Manifest([], [copies.pop(blob.name) for blob in blobs], [], journal.progress)
    target.put({name: records.encode_record(manifest)})
    head = Head(journal.instance, journal.epoch, "", name)
    done = target.swap(None, records.encode_record(head))
    unused = [*copies.values(), *([] if done else manifest.added)]
    target.delete([blob.name for blob in unused] + ([] if done else [name]))
    return done


def _copy_blobs(
    source: Store,
    target: Store,
    wanted: Callable[[str], bool],
    prefix: str,
    copies: dict[str, Blob],
) -> tuple[Journal, list[Blob]]:
    for _ in range(_ROUNDS):
        journal = Journal(source)
        blobs = [blob for name in filter(wanted, journal.series()) for blob in journal.blobs(name)]
        # Last to first: a window drops its oldest blobs, and they would stop every round early.
        fetched = journal.fetch([blob for blob in reversed(blobs) if blob.name not in copies])
        with suppress(MovedOn):
            for group in in_groups(fetched, lambda pair: len(pair[1]), _WRITTEN_BYTES):
                written = {}
                for blob, data in group:
                    records.decode_frame(blob, data)
                    name = f"{prefix}-{len(copies)}/{blob.series}/{blob.first}-{blob.last}"
                    copies[blob.name], written[name] = replace(blob, name=name), data
                target.put(written)
            return journal, blobs
    raise MovedOn
