"""What Python programs, and the command line, call."""

from pigstream.api.scripts import compile_script, run
from pigstream.model.errors import PigstreamError

__all__ = ["PigstreamError", "compile_script", "run"]
