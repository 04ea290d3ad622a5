"""Loading the functions of a registered Python file."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from pigstream.model.errors import ScriptError
from pigstream.model.functions import Udf

LANGUAGES = ("python", "jython", "streaming_python")


class JythonBytes(str):
    """A bytearray as code written for Python 2 expects it: a string, or an array to convert."""

    @classmethod
    def of(cls, data: bytes) -> "JythonBytes":
        return cls(data.decode(errors="surrogateescape"))

    def tostring(self) -> "JythonBytes":
        return self

    def __bytes__(self) -> bytes:
        return self.encode(errors="surrogateescape")

    tobytes = __bytes__

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return bytes(self).decode(encoding, errors)


def outputSchema(schema: str) -> Callable[[Any], Any]:
    def declare(function: Any) -> Any:
        function.output_schema = schema
        return function

    return declare


def load_udfs(path: Path, language: str) -> dict[str, Udf]:
    """Run the file, and return its functions. It may import the modules beside it."""
    file = str(path.resolve())
    helpers = sys.modules.setdefault("pig_util", ModuleType("pig_util"))
    module = ModuleType(f"pigstream_udfs_{hashlib.sha256(file.encode()).hexdigest()[:12]}")
    vars(helpers).update(outputSchema=outputSchema)
    vars(module).update(outputSchema=outputSchema, __file__=file)
    sys.modules[module.__name__] = module
    if (folder := str(Path(file).parent)) not in sys.path:
        sys.path.append(folder)
    try:
        source = path.read_bytes()
        with redirect_stdout(sys.stderr):
            exec(compile(source, file, "exec"), vars(module))
    except SyntaxError as error:
        message = f"{path}, line {error.lineno}: {error.msg}"
        raise ScriptError(message, "UDF files are Python 3") from None
    except (Exception, SystemExit) as error:
        raise ScriptError(f"cannot load {path}: {describe_failure(error, file)}") from None
    digest, jython = hashlib.sha256(source).hexdigest(), language == "jython"
    return {
        name: Udf(name, value, getattr(value, "output_schema", None), file, digest, jython)
        for name, value in vars(module).items()
        if inspect.isfunction(inspect.unwrap(value) if callable(value) else value)
        and value is not outputSchema
    }


def describe_failure(error: BaseException, file: str) -> str:
    """The exception, and the last line of the user's file that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    where = f" ({Path(file).name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{where}".encode(errors="replace").decode()
