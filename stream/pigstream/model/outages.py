from pigstream.model.errors import Fault


class Outage(Fault):
    """A server is away, and the job waits for it however long that takes."""
