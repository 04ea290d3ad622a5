"""Numbers that anyone may leave for a job's owner, without moving the head and so deposing it.

A note is a blob of an epoch that no owner reaches, so no sweep deletes it. Its name says it all.
"""

import uuid

from pigstate import FOREVER, records
from pigstate.store import Store


def leave(store: Store, subject: str, number: int) -> None:
    store.put({f"{FOREVER}/{subject}/{uuid.uuid4().hex}/{number}": records.seal(b"")})


def find(store: Store, subject: str) -> dict[str, int]:
    """By blob name, for the owner to delete once it has committed what they ask."""
    names = (name for name in store.names() if name.startswith(f"{FOREVER}/{subject}/"))
    return {name: int(name.rpartition("/")[2]) for name in names}
