class StateError(Exception):
    """The state cannot be read or written. The message is meant for the user."""


class Fenced(StateError):
    """Another process has taken the job over."""

    def __init__(self) -> None:
        super().__init__("a newer copy of this job has taken over")
