"""The rows of a CSV file or of a workbook's sheets, with their line numbers."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple, cast

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cellwatch.errors import CellwatchError
from cellwatch.sources.names import recognise

MEGABYTE = 2**20
MOST_ROWS = 4_000_000
MOST_TEXT_BYTES = 500 * MEGABYTE  # of a CSV file, or of a workbook once unpacked
MOST_WORKBOOK_BYTES = 50 * MEGABYTE
MOST_SHEET_CELLS = 20_000_000  # from the first cell to the farthest, which is what the reader makes room for
MOST_COLUMNS = 1000
HEAD_ROWS = 50  # the header is among these
DELIMITERS = ",;\t|，"

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Row = tuple[int, list[Any]]


class Sheet(NamedTuple):
    name: str  # empty for a CSV file
    rows: Iterator[Row]


def sheets_of(file: IO[bytes], encoding: str) -> Iterator[Sheet]:
    """By content, as reporting systems give text files the name .xls. Hidden sheets have no rows."""
    start, size = file.read(4), file.seek(0, io.SEEK_END)
    file.seek(0)
    if not size:
        raise CellwatchError("The file is empty.")
    if start in _WORKBOOK_STARTS:
        _refuse_larger(size, MOST_WORKBOOK_BYTES)
        yield from _workbook_sheets(file)
    else:
        _refuse_larger(size, MOST_TEXT_BYTES)
        yield Sheet(
            "", _csv_rows(cast(IO[bytes], gzip.GzipFile(fileobj=file)) if start[:2] == b"\x1f\x8b" else file, encoding)
        )


def _refuse_larger(size: int, most: int) -> None:
    if size > most:
        raise CellwatchError("The file is larger than %(most)s MB. Split it into parts.", most=most // MEGABYTE)


def _csv_rows(file: IO[bytes], encoding: str) -> Iterator[Row]:
    line = 1
    try:
        _refuse_long(file)
        text = io.TextIOWrapper(file, encoding, newline="")
        lines = iter(partial(text.readline, MEGABYTE), "")
        head = list(islice(lines, HEAD_ROWS))
        reader = csv.reader(chain(head, lines), delimiter=_delimiter(head), skipinitialspace=True)
        for row in reader:
            if len(row) > MOST_COLUMNS:
                row = _trimmed(row)
            if reader.line_num > line:
                _refuse_open_quote(row, line, reader.dialect.delimiter)
            yield line, row
            line = reader.line_num + 1
        text.detach()
    except (UnicodeError, LookupError):
        raise CellwatchError(
            "The file is not %(encoding)s text. Set encoding (--encoding) to what it was saved in: gb18030 for CSV "
            "from Chinese Excel, cp1252 from Western Excel, utf-16 for Unicode text, or utf-8.",
            encoding=encoding,
        ) from None
    except (csv.Error, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CellwatchError("Line %(line)s cannot be read as CSV: %(error)s", line=line, error=error) from None


def _refuse_long(file: IO[bytes]) -> None:
    lines = 0
    while block := file.read(MEGABYTE):
        lines += max(block.count(b"\n"), block.count(b"\r"))
        _refuse_larger(file.tell(), MOST_TEXT_BYTES)
        if lines > MOST_ROWS + HEAD_ROWS:
            raise CellwatchError("The file has more than %(most)s rows. Split it into parts.", most=f"{MOST_ROWS:,}")
    file.seek(0)


def _trimmed(row: list[Any]) -> list[Any]:
    if any(row[MOST_COLUMNS:]):
        raise CellwatchError("The file has more than %(most)s columns.", most=MOST_COLUMNS)
    return row[:MOST_COLUMNS]


def _refuse_open_quote(row: list[str], line: int, delimiter: str) -> None:
    """A note may span lines. But a value whose further lines look like rows has swallowed them."""
    for further in (part for value in row for part in value.splitlines()[1:]):
        if further.count(delimiter) >= max(len(row) - 1, 2) and re.search(r"\d[-/.]\d+[-/.]\d|\d{8}", further):
            raise CellwatchError("A quotation mark on line %(line)s is never closed.", line=line)


def _delimiter(head: list[str]) -> str:
    """The one that gives a line the most known headers."""
    known = {
        delimiter: max((sum(map(_is_header, line.split(delimiter)[:MOST_COLUMNS])) for line in head), default=0)
        for delimiter in DELIMITERS
    }
    return max(DELIMITERS, key=lambda delimiter: (known[delimiter], "".join(head).count(delimiter)))


def _is_header(text: str) -> bool:
    return len(text) < 100 and recognise(text) is not None


def _workbook_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    try:
        _refuse_vast(file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            is_shown = about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
            rows = _sheet_rows(book.get_sheet_by_name(about.name, load_merged_cells=True)) if is_shown else iter(())
            yield Sheet(about.name, rows)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise CellwatchError(
            "The workbook is damaged, has a password, or is no workbook (%(error)s).", error=error
        ) from None


def _refuse_vast(file: IO[bytes]) -> None:
    """A small file can unpack to gigabytes, or have one stray value a million rows down and to the right."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        _refuse_larger(sum(member.file_size for member in archive.infolist()), MOST_TEXT_BYTES)
        for name in filter(lambda name: "worksheets/" in name and name.endswith(".xml"), archive.namelist()):
            with archive.open(name) as sheet:
                rows, columns = _extent(sheet)
            if rows * columns > MOST_SHEET_CELLS:
                raise CellwatchError(
                    "A sheet spans %(rows)s rows and %(columns)s columns, which is too much. Delete stray values "
                    "far from the table, or save it as CSV.",
                    rows=f"{rows:,}",
                    columns=f"{columns:,}",
                )


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    rows, letters = 0, {b"A"}
    while block := sheet.read(16 * MEGABYTE):
        if filled := re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', block):
            rows, letters = max(rows, int(filled[-1][1])), letters | {column for column, _ in filled}
    farthest = max(letters, key=lambda column: (len(column), column))
    return rows, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(farthest)))


def _sheet_rows(sheet: CalamineSheet) -> Iterator[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:  # a date or a cell that is merged over several rows is in each
                row[left] = rows[top][left]
    _keep_midnights(rows)
    return ((line, _trimmed(row)) for line, row in enumerate(rows, 1))


def _keep_midnights(rows: list[list[Any]]) -> None:
    """Excel holds 00:00 and a bare date alike. In a column that has other times of day, it is 00:00."""
    for at in range(len(rows[0]) if rows else 0):
        kinds = Counter(type(row[at]) for row in rows)
        if kinds[date] and kinds[datetime] > kinds[date] / 4:  # not just the time at which the report was printed
            for row in rows:
                if type(day := row[at]) is date:
                    row[at] = datetime(day.year, day.month, day.day)
