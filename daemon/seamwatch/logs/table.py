"""The cells below a CSV file's header, and the numbers in them."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from seamwatch.errors import InputError, unreadable
from seamwatch.logs.headers import Column, find_columns, parse_mappings, plain, quantity_of
from seamwatch.vision.arrays import Array

MOST_ROWS = 2_000_000
MAX_LINE_CHARACTERS, MAX_CELL_CHARACTERS = 50_000, 200
MAX_FILE_CHARACTERS = 500_000_000
MAX_LENGTH_MM = 1e7
"""10 km. The reports store lengths as float32, which resolves 1 mm up to here."""
_MAX_LINES = 3 * MOST_ROWS  # Some exports end each row with an empty line.
_MAX_TIME_S = 1e10
_TITLE_LINES = 100
_DELIMITERS = ",;\t|"
_NOT_A_VALUE = re.compile(r"#?[^\W\d][^\d]*|[-?*]+|#\w+/0!")
_THOUSANDS = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
_EITHER = re.compile(_THOUSANDS.format("[.,]"))


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, Column]
    cells: dict[str, list[str]]
    lines: list[int]
    delimiter: str

    def refusal(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}: line {self.lines[row]}{problem}.")

    def numbers(self, quantity: str, *, hold: bool) -> Array:
        """In mm and s. A word such as "Bad" is NaN. With `hold`, an empty cell keeps the last."""
        cells, decimal = self.cells[quantity], self._decimal_mark(quantity)
        values, last = np.empty(len(cells)), math.nan
        for row, cell in enumerate(cells):
            if cell or not hold:
                last = self._number(row, cell, decimal)
            values[row] = last
        column = self.columns[quantity]
        limit = (_MAX_TIME_S if quantity == "time" else MAX_LENGTH_MM) / column.factor
        for index in np.flatnonzero(np.abs(values) > limit)[:1]:
            raise self.refusal(
                index,
                f': {cells[index]!r} in "{column.header}" is beyond the limit of ±{limit:,.0f}. '
                "Correct the value or the unit, or delete the row",
            )
        return values * column.factor

    def _decimal_mark(self, quantity: str) -> str:
        """1,234 can be read in two ways, so the mark is taken from cells that cannot."""
        cells = self.cells[quantity]
        if own := _mark_in(cells):
            return own
        marked = (row for row, cell in enumerate(cells) if _EITHER.fullmatch(cell))
        if (row := next(marked, None)) is None:
            return "."
        mark = "," if "," in cells[row] else "."
        others = (each for name, each in self.cells.items() if name not in ("time", "date"))
        shown = _mark_in(chain(*others))
        usual = shown or ("," if self.delimiter == ";" else ".")
        # Metres often have three decimals, and millimetres often have thousands.
        fine = self.columns[quantity].unit.startswith(("mm", "cm"))
        if (mark, self.delimiter) == (".", ",") or (not fine and mark == usual):
            return mark
        if fine and shown and shown != mark:
            return shown
        cure = "Export the numbers without thousands marks, and with fewer or more decimals"
        raise self.refusal(row, f": {cells[row]!r} may have a decimal or a thousands mark. {cure}")

    def _number(self, row: int, cell: str, decimal: str) -> float:
        if not cell or _NOT_A_VALUE.fullmatch(cell):
            return math.nan
        text = cell
        if not re.fullmatch(r"-?\d+", cell):
            text = unicodedata.normalize("NFKC", cell).replace("−", "-")
            text = re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", text)
            grouping = "." if decimal == "," else ","
            if re.fullmatch(_THOUSANDS.format(re.escape(grouping)), text.partition(decimal)[0]):
                text = text.replace(grouping, "")
        try:
            if math.isfinite(number := float(text.replace(",", "."))) and "_" not in text:
                return number
        except ValueError:
            pass
        raise self.refusal(row, f": {cell!r} is not a plain number. Write it as 1234.5")


def _mark_in(cells: Iterable[str]) -> str | None:
    for cell in cells:
        marks = re.findall(r"[.,](?=\d)", cell) if "." in cell or "," in cell else None
        if marks and (len(set(marks)) > 1 or not _EITHER.fullmatch(cell)):
            return str(marks[-1])
    return None


def read_table(path: Path, wanted: Collection[str], options: Sequence[str], example: str) -> Table:
    """The header is the first line that names two of the `wanted` quantities."""
    mappings = parse_mappings(options)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = _read_lines(path, file)
            for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
                for delimiter in _DELIMITERS:
                    headers = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    if len(_named(headers, mappings) & {*wanted} - {"date"}) >= 2:
                        columns = find_columns(headers, wanted, mappings)
                        return _read_rows(path, lines, number, headers, columns, delimiter)
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"{path}: not CSV in UTF-8. Save it again as CSV UTF-8.") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None
    raise InputError(
        f"{path}: has no header such as {example}. Add one, or name its own with --column."
    )


def _read_lines(path: Path, file: TextIO) -> Iterator[str]:
    character_count = 0
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
        character_count += len(line)
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}: line {number} has over {MAX_LINE_CHARACTERS:,} characters. "
                "Export it again as CSV, with only the columns that are needed."
            )
        if number > _MAX_LINES or character_count > MAX_FILE_CHARACTERS:
            raise InputError(
                f"{path}: has over {_MAX_LINES:,} lines or {MAX_FILE_CHARACTERS:,} characters. "
                "Export a shorter time, or fewer columns."
            )
        yield line


def _named(headers: list[str], mappings: Mapping[str, tuple[str, str]]) -> set[str | None]:
    candidates = {header for header in headers if len(header) <= MAX_CELL_CHARACTERS}
    return {mappings.get(plain(header), (quantity_of(header),))[0] for header in candidates}


def _read_rows(
    path: Path,
    lines: Iterable[str],
    header_line: int,
    headers: list[str],
    columns: dict[str, Column],
    delimiter: str,
) -> Table:
    table = Table(path, columns, {name: [] for name in columns}, [], delimiter)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        # Files that were joined repeat their header.
        if not "".join(row).strip() or row == headers:
            continue
        table.lines.append(header_line + rows.line_num)
        if "".join(row[len(headers) :]).strip():
            raise table.refusal(-1, " has more cells than the header. Use decimal points")
        if len(table.lines) > MOST_ROWS:
            raise InputError(f"{path}: has over {MOST_ROWS:,} rows. Export a shorter time.")
        for name, column in columns.items():
            cell = row[column.place].strip() if column.place < len(row) else ""
            if len(cell) > MAX_CELL_CHARACTERS:
                problem = f" has a cell of over {MAX_CELL_CHARACTERS} characters"
                raise table.refusal(-1, f"{problem}. Check its quotes, or delete the row")
            table.cells[name].append(cell)
    if not table.lines:
        raise InputError(f"{path}: has no rows below its header. Export it again.")
    return table
