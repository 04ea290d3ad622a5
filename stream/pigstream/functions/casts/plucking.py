"""Reading the values of a few keys straight from a map's text."""

from dataclasses import dataclass

import polars as pl

from pigstream.model.types import Atom, MapOf, Member, TupleOf


@dataclass(frozen=True)
class Plucked(TupleOf):
    """Written as a map, and held as a tuple of the values of these keys."""

    keys: tuple[str, ...]
    map: MapOf

    @staticmethod
    def of(map: MapOf, keys: tuple[str, ...]) -> "Plucked":
        assert isinstance(map.value, Atom)
        return Plucked(tuple(Member(key, map.value) for key in keys), keys, map)

    def __str__(self) -> str:
        return str(self.map)


def value_texts(maps: pl.Series, key: str) -> pl.Series:
    """The last value that each map gives the key. Only a map's ends may be brackets."""
    if not key or set(key) & set("[](){},#"):
        return maps.clear(len(maps))
    text, later = pl.first(), f",{key}#".encode()
    start = pl.when(text.bin.starts_with(f"[{key}#".encode())).then(0)
    after = text.bin.slice(text.bin.find(later).fill_null(start) + len(later))
    rest = maps.cast(pl.Binary).to_frame().select(after).to_series()
    if (repeats := rest.bin.contains(later)).any():
        rest = maps.str.split(later.decode()).list.last().cast(pl.Binary).zip_with(repeats, rest)
    end = text.bin.find(b",").fill_null(text.bin.size() - 1)
    return (
        rest.to_frame()
        .select(text.bin.head(pl.when(end > 0).then(end)))
        .to_series()
        .cast(pl.String)
    )
