"""STREAM."""

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.types import Atom, Field, Ragged
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.nodes import Channel, Pipe

_SERIALISERS = ("PigStreaming", "org.apache.pig.builtin.PigStreaming")


def bind_stream(context: Context, syntax: s.Stream) -> Relation:
    input, named = context.relation(syntax.input), syntax.command
    command = context.functions.command(named) if isinstance(named, str) else named
    if command is None:
        hint = f"write DEFINE {named} `COMMAND`; above, or put the command here in backticks"
        raise ScriptError(f"no DEFINE gives a command the name {named}", hint)
    fields = tuple(Field(field.name, field.type or Atom.BYTES) for field in syntax.declared or ())
    fields = fields or (Field(None, Ragged(Atom.BYTES)),)
    channels = (
        _channel(context, command.input),
        _channel(context, next(iter(command.outputs), None)),
    )
    kept = tuple(channel.file for channel in command.outputs[1:] if channel.file)
    if kept and context.streaming:
        raise ScriptError("on a stream, a command has only one output", place=command.place)
    text = command.using.function
    node = Pipe(
        context.origin, (input.node,), text, command.files, input.schema, fields, *channels, kept
    )
    return context.made(node, fields)


def _channel(context: Context, syntax: s.Channel | None) -> Channel:
    using = syntax and syntax.using and context.functions.defined(syntax.using)
    if using and using.function not in _SERIALISERS:
        message = f"a command's rows cannot go through {using.function}"
        raise ScriptError(message, "use PigStreaming, which takes a delimiter", using.place)
    return Channel(
        syntax.file if syntax else None, using.arguments[0] if using and using.arguments else "\t"
    )
