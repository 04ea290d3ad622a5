"""Fields in double quotes, as CSV has them."""

from collections.abc import Iterable, Iterator

import polars as pl

from pigstream.connectors.files.lines import LONGEST_LINE
from pigstream.model.errors import JobError

_OPENED = '"(?:[^"]|"")*'


class Quoting:
    def __init__(self, delimiter: str, *, lenient: bool) -> None:
        """`lenient`: spaces around a field are not part of it, and a quote may stand within it."""
        self._delimiter, self._lenient = delimiter, lenient
        self._mark = mark = rf"\x{ord(delimiter):02x}"
        self._space = space = " *" if lenient and delimiter != " " else ""
        bare = rf'(?:[^" \n{mark}][^\n{mark}]*)?' if lenient else rf'[^"\n{mark}]*'
        self._field = f'{space}(?:{_OPENED}"{space}|{bare})'
        self._record = f"{self._field}(?:{mark}{self._field})*"

    def split(self, records: pl.Series) -> pl.Series:
        """Each record's fields, or null if its quotes are out of place."""
        record, cell = pl.first(), pl.element()
        if not records.str.contains('"', literal=True).any():
            cells = records.str.split(self._delimiter)
            spaces = f"^ | $| {self._mark}|{self._mark} "
            padded = self._lenient and records.str.contains(spaces).any()
            return cells.list.eval(cell.str.strip_chars(" ")) if padded else cells
        cell = cell.str.strip_suffix(self._delimiter)
        cell = cell.str.strip_chars(" ") if self._lenient else cell
        inner = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
        fields = (record + self._delimiter).str.extract_all(self._field + self._mark)
        fields = fields.list.eval(pl.when(cell.str.starts_with('"')).then(inner).otherwise(cell))
        sound = record.str.contains(f"^{self._record}$")
        return records.to_frame().select(pl.when(sound).then(fields)).to_series()

    def records(self, blocks: Iterable[str], file: object, line: int) -> Iterator[pl.DataFrame]:
        """The text and first line of each record in blocks of lines, which start at `line`."""
        unclosed = ""
        for block in blocks:
            text, unclosed = unclosed + block, ""
            if '"' in text:
                records = pl.Series([text]).str.extract_all(rf"{self._record}\n|[^\n]*\n").explode()
                for bad in records.str.contains(rf"^{self._record}\n$").not_().arg_true()[:1]:
                    records, unclosed = records[:bad], records[bad:].str.join().item()
                records = records.str.strip_suffix("\n")
            else:
                records = pl.Series([text]).str.split("\n").explode().head(-1)
            heights = records.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
            yield pl.DataFrame({"text": records, "line": heights.cum_sum() - heights + line})
            line += int(heights.sum())
            opens = f"^(?:{self._field}{self._mark})*{self._space}{_OPENED}$"
            if unclosed and not pl.Series([unclosed]).str.contains(opens).item():
                raise _misquoted(file, line, "has text after its closing quote")
            if len(unclosed) > LONGEST_LINE:
                raise _misquoted(file, line, f"is over the limit of {LONGEST_LINE >> 20} MiB")
        if unclosed:
            raise _misquoted(file, line, "is never closed")


def _misquoted(file: object, line: int, problem: str) -> JobError:
    hint = "within quotes, write a quote twice"
    return JobError(f"{file}:{line}: a quoted field {problem}", hint)


def quoted(text: pl.Expr, needed: pl.Expr) -> pl.Expr:
    return pl.when(needed).then('"' + text.str.replace_all('"', '""') + '"').otherwise(text)
