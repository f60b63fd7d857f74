"""Reads the column of names from a table: CSV, TSV, Markdown, or the output of `uniq -c`."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from codegen.diagnostics import Note, Position, fault, quoted
from codegen.selection.lists.fields import full_name, is_generic_title, is_operator_title
from codegen.selection.lists.lines import (
    Line,
    has_qualified_name,
    is_heading,
    is_prose,
    report_skipped,
)
from codegen.selection.lists.name_reader import NameReader
from codegen.selection.requests import Request

_DELIMITERS = "\t|;,"
_NUMBER = re.compile(r"\(?[-+]?[0-9][0-9_.,'e+-]{0,40} ?(%|x|[nuµm]?s|[KMG]?[Bb])?\)?:?")
_SUM_ROW = re.compile(r"(grand |sub)?total:?", re.IGNORECASE)
_SAMPLED_LINES = 200


class Row(NamedTuple):
    line: Line
    cells: list[str]
    has_number: bool

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def position_of(self, column: int) -> Position:
        return self.line.position._replace(column=self.line.text.find(self.cell(column)) + 1)


def rows_of(lines: Sequence[Line], names: NameReader) -> list[Row] | None:
    """Splits lines into cells, or returns None if they are not a table.

    A table has a header, or a row with both a name and a number.
    """
    sample = lines[:_SAMPLED_LINES]

    def score(delimiter: str) -> int:
        """Counts the rows in which the delimiter separates a cell of names from other cells."""
        rows = (_row(line, delimiter) for line in sample if delimiter in line.text)
        return sum(any(map(names.has_only_names, row.cells)) for row in rows if len(row.cells) > 1)

    delimiter = max(_DELIMITERS, key=score)
    # Split at spaces instead if that fits more rows: the commas may be in numbers such as 1,024.
    by_spaces = [_row(line, "") for line in sample]
    counted = sum(row.has_number and any(map(names.is_name, row.cells)) for row in by_spaces)
    delimiter = delimiter if score(delimiter) >= max(counted, 1) else ""
    rows = [_row(line, delimiter) for line in lines]
    named = [row for row in rows if any(map(names.has_only_names, row.cells))]
    qualified = [row for row in named if has_qualified_name(row.line, names)]
    headers = [row for row in rows if len(row.cells) > 1 and _is_header(row, names)]
    # If the rows differ in length and no name has a namespace, this may be a plain list.
    # A generic title such as `name` is then not enough to make a row a header.
    is_ragged = not qualified and len({len(row.cells) for row in named}) > 1
    has_header = delimiter and any(
        not is_ragged or any(map(is_operator_title, row.cells)) or named[-1].has_number
        for row in headers
    )
    return rows if has_header or any(row.has_number for row in qualified or named) else None


def _row(line: Line, delimiter: str) -> Row:
    if not delimiter:  # Split at spaces. Drop numbers, so a row without a count still lines up.
        words = [word.strip("\"',:") for word in line.text.split()]
        cells = [word for word in words if word and not _NUMBER.fullmatch(word)]
        return Row(line, cells, any(map(_NUMBER.fullmatch, words)))
    try:
        cells = next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # A cell is longer than the csv module allows.
        cells = line.text.split(delimiter)
    cells = [cell.strip().strip("'\u2018\u2019\u201c\u201d\u200b\ufeff") for cell in cells]
    return Row(line, cells, any(map(_NUMBER.fullmatch, cells)))


def _is_header(row: Row, names: NameReader) -> bool:
    is_titled = any(is_operator_title(cell) or is_generic_title(cell) for cell in row.cells)
    return is_titled and not has_qualified_name(row.line, names)


def read_table(rows: Sequence[Row], names: NameReader) -> Iterator[Request]:
    start = _first_data_row(rows, names)
    header = next((row for row in reversed(rows[:start]) if _is_header(row, names)), None)
    skipped, data = [], []
    for row in rows[:start]:
        if header is None and len(row.cells) == 1 and names.known.has(row.cells[0]):
            yield from names.words(row.line.text, row.line.position)
        elif row is not header:
            skipped.append(row.line)
    for row in rows[start:]:
        is_remark = is_prose(row.line, names) and not row.has_number
        is_sum = any(map(_SUM_ROW.fullmatch, row.cells)) and not has_qualified_name(row.line, names)
        if is_heading(row.line, names) or is_remark or is_sum:
            skipped.append(row.line)
        elif not (header and row.cells == header.cells):  # Concatenated files repeat the header.
            data.append(row)
    is_a_list = _plain_list_test(data, header, names)
    column = _column_of_names([row for row in data if not is_a_list(row)], header, names)
    for row in data:
        if is_a_list(row):
            yield from names.words(row.line.text, row.line.position)
            continue
        cell = row.cell(column)
        others = [each for i, each in enumerate(row.cells) if i != column and "::" in each]
        if others and not (header and cell):
            message = f"{quoted(others[0])} is not in the table's column of operators"
            raise fault(message, row.line.position, "move it there, or remove it")
        if " " in cell and "::" not in cell and "," not in cell and not row.has_number:
            skipped.append(row.line)
        elif cell:
            fields = dict(zip(header.cells if header else (), row.cells, strict=False))
            yield from names.words(full_name(cell, fields), row.position_of(column))
            names.report_ignored_flags(fields, (header or row).line.position)
        if len(row.cells) > 1:
            names.unread.append(row.line)
    report_skipped(sorted(skipped), names)


def _plain_list_test(
    data: Sequence[Row], header: Row | None, names: NameReader
) -> Callable[[Row], bool]:
    """Returns a test of whether a row is really a plain list of names, added to the table."""
    counted = [row for row in data if row.has_number]
    typical_row = header or next(iter(counted), None)
    width = len(typical_row.cells) if typical_row else 0

    def is_a_list(row: Row) -> bool:
        if row.has_number or not width or not all(map(names.is_name, row.cells)):
            return False
        if len(row.cells) == 1:
            return width > 1 and not row.cells[0][0].isupper()
        is_alike = len({names.is_qualified(cell) for cell in row.cells}) == 1
        return is_alike and (
            len(row.cells) > width or (all(map(names.known.has, row.cells)) and bool(counted))
        )

    return is_a_list


def _first_data_row(rows: Sequence[Row], names: NameReader) -> int:
    """Returns the index of the first row below the titles and the header."""
    for index, row in enumerate(rows):
        if has_qualified_name(row.line, names):
            return index
        if _is_header(row, names) and not row.has_number:
            is_last = index + 1 == len(rows) or not _is_header(rows[index + 1], names)
            if is_last and (len(row.cells) > 1 or rows[min(index + 1, len(rows) - 1)].has_number):
                return index + 1
        elif row.has_number and not is_prose(row.line, names):
            is_named = any(names.is_name(cell) and not cell[0].isupper() for cell in row.cells[:2])
            if is_named:
                return index
    return 0


def _column_of_names(data: Sequence[Row], header: Row | None, names: NameReader) -> int:
    """Returns the column that holds the operators. Raises InputError if that is ambiguous."""
    cells = [(column, cell) for row in data for column, cell in enumerate(row.cells) if cell]
    titles = list(enumerate(header.cells if header else ()))
    cells = [(column, cell) for column, cell in dict.fromkeys(cells) if names.has_only_names(cell)]
    with_names = {column for column, _ in cells}
    qualified = {column for column, cell in cells if any(names.qualified_in(cell))}
    operator_titled = {column for column, title in titles if is_operator_title(title)} & with_names
    generic_titled = {column for column, title in titles if is_generic_title(title)} & with_names
    found = sorted(
        qualified & operator_titled or qualified | operator_titled or generic_titled or with_names
    )
    if len(found) > 1:
        rows = [
            next(row for row in data if names.has_only_names(row.cell(column)))
            for column in found[:2]
        ]
        first, second = (quoted(row.cell(c)) for row, c in zip(rows, found, strict=False))
        raise fault(
            f"two columns of this table may hold the operators: those with {first} and {second}",
            rows[0].position_of(found[0]),
            Note("the other column is here", rows[1].position_of(found[1])),
            "remove one column, or give only the right column the title 'operator'",
        )
    return found[0] if found else 0
