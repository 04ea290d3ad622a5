"""The built-ins that only make sense inside Java. Each is refused with a way round it."""

from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel

_IN_PYTHON = "write the function in Python, and REGISTER its file"


def _refused(name: str, needs: str, hint: str) -> Builtin:
    def choose(_: Call) -> Kernel:
        raise ScriptError(f"{name} {needs}, and pigstream runs no Java", hint)

    return choose


_INVOKERS = [f"InvokeFor{type}" for type in ("Int", "Long", "Float", "Double", "String")]

BUILTINS: dict[str, Builtin] = {
    name: _refused(name, needs, hint)
    for names, needs, hint in [
        ([*_INVOKERS, "InvokerGenerator"], "calls a Java method", _IN_PYTHON),
        (["HiveUDF", "HiveUDAF", "HiveUDTF"], "calls a Java class of Hive's", _IN_PYTHON),
        (["Bloom", "BuildBloom"], "uses Hadoop's Bloom filter", "JOIN the two relations instead"),
    ]
    for name in names
}
