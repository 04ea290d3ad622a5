"""A commit is a short chain of manifests: a snapshot, then ever smaller changes to it."""

from collections.abc import Iterable, Mapping

from pigstate import records
from pigstate.records import Blob, Manifest
from pigstate.store import Store

FOLDED_AT_ONCE = 16

Chain = dict[str, Manifest]
"""By name, oldest first."""


def read_chain(store: Store, newest: str | None) -> Chain:
    if newest is None:
        return {}
    last = records.decode_record(newest, store.get([newest]).get(newest), Manifest)
    found = store.get(last.earlier)
    chain = {name: records.decode_record(name, found.get(name), Manifest) for name in last.earlier}
    return chain | {newest: last}


def folded(manifests: Iterable[Manifest]) -> tuple[list[Blob], list[str]]:
    """What a run of manifests adds and drops, taken together."""
    added: dict[str, Blob] = {}
    dropped = []
    for manifest in manifests:
        added.update((blob.name, blob) for blob in manifest.added)
        dropped += [name for name in manifest.dropped if not added.pop(name, None)]
    return list(added.values()), dropped


def worth_keeping(chain: Mapping[str, Manifest]) -> list[str]:
    """The manifests that the next one builds on. It takes in the changes of the rest.

    One is rewritten only once those after it are half its size. So the chain's length, and how
    often a blob is listed again, both go with the logarithm of the number of blobs.
    """
    sizes = [1 + len(manifest.added) + len(manifest.dropped) for manifest in chain.values()]
    kept = next((i for i, size in enumerate(sizes) if size <= 2 * sum(sizes[i + 1 :])), len(sizes))
    return list(chain)[: kept if len(sizes) - kept >= FOLDED_AT_ONCE else None]
