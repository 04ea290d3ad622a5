class StateError(Exception):
    """The state cannot be read or written. The message is meant for the user."""


class Fenced(StateError):
    """Another process has taken the job over."""

    def __init__(self) -> None:
        super().__init__("a newer copy of this job has taken over")


class Unavailable(StateError):
    """The store does not answer now, and may later. A write may or may not have been applied."""


class Missing(StateError):
    """The store lacks a blob that a commit names, or a part of one."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the job's state is damaged: {what} is missing")


class MovedOn(StateError):
    """The job's owner has deleted a blob of the commit that was being read."""

    def __init__(self) -> None:
        super().__init__("the job moved on faster than its state could be read; try again")
