"""A STORE into a folder: the options that every storer takes, and its sink."""

import re
from collections.abc import Mapping, Sequence

from pigstream.connectors.files.layout import Recipe
from pigstream.connectors.files.sink import FOLDER_OPTIONS, FolderSink
from pigstream.connectors.files.storer import Storer
from pigstream.connectors.formats import FORMAT_OPTIONS
from pigstream.connectors.storage import registry
from pigstream.connectors.storage.by_name import storer_of
from pigstream.model.errors import ScriptError
from pigstream.model.options import parse_options

BIND_OPTIONS = (*FORMAT_OPTIONS, *FOLDER_OPTIONS)
_TOPIC = "KafkaStorage"


def sink(
    function: str, location: str, arguments: Sequence[str], settings: Mapping[str, str]
) -> FolderSink:
    """A `'key=value'` may stand anywhere among the function's positional arguments."""
    keyed = [argument for argument in arguments if re.match(r"\s*[A-Za-z_]+\s*=", argument)]
    known = registry.FUNCTIONS[function].options
    options = parse_options(keyed, (*known, *FOLDER_OPTIONS), function)
    if function == "MultiStorage" and "partition" in options:
        raise ScriptError("MultiStorage makes its own subfolders", "use PigStorage for partition=")
    own = [a for a in arguments if a not in keyed or a.partition("=")[0].strip() in known]
    compression = registry.compression_of(function, location, own, settings)
    return FolderSink(location, Recipe(function, own, compression), _storer, options)


def bound(path: str, options: Mapping[str, str]) -> FolderSink:
    """What stands in for a topic."""
    own = [f"{key}={options[key]}" for key in FORMAT_OPTIONS if key in options]
    return FolderSink(path, Recipe(_TOPIC, own), _storer, options)


def _storer(recipe: Recipe) -> Storer:
    if recipe.function == _TOPIC:
        return storer_of(parse_options(recipe.arguments, FORMAT_OPTIONS, _TOPIC))
    storer = registry.storer(recipe.function, recipe.arguments)
    storer.compression = recipe.compression
    return storer
