"""CSV and Excel files in which a number stays a number, and text never becomes a formula."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from unicodedata import east_asian_width

import pandas as pd
import xlsxwriter

from cellwatch.sources.text import disarmed, read_each

SHEET_ROWS = 1_048_576  # Excel's limit; further rows go on another sheet
NARROWEST, WIDEST, MEASURED_ROWS = 10, 60, 500
TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False, "strings_to_numbers": False}


def write_csv(out: IO[str], frames: Iterable[pd.DataFrame]) -> None:
    for place, frame in enumerate(frames):
        texts = {name: read_each(frame[name], _safe) for name in frame.select_dtypes(exclude=["number", "bool"])}
        frame.assign(**texts).to_csv(out, header=place == 0, index=False, lineterminator="\n")


def write_workbook(target: Path | IO[bytes], sheets: Mapping[str, Iterable[pd.DataFrame]]) -> None:
    """Rows are written as they come, so memory stays bounded."""
    with xlsxwriter.Workbook(target, {"constant_memory": True, "use_zip64": True, **TEXT_STAYS_TEXT}) as book:
        bold = book.add_format({"bold": True})
        for name, frames in sheets.items():
            _write_sheets(book, name, frames, bold)


def _write_sheets(book: Any, name: str, frames: Iterable[pd.DataFrame], bold: Any) -> None:
    sheet, row, count = None, 0, 0
    for frame in frames:
        if sheet is None:
            sheet = _new_sheet(book, name, frame, bold)
        for values in _rows(frame):
            if (row := row + 1) == SHEET_ROWS:
                row, count = 1, count + 1
                sheet = _new_sheet(book, f"{name} {count + 1}", frame, bold)
            sheet.write_row(row, 0, values)


def _new_sheet(book: Any, name: str, frame: pd.DataFrame, bold: Any) -> Any:
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, _write_text)  # `write` takes {=...} for a formula, whatever the options say
    sheet.freeze_panes(1, 0)
    for column, title in enumerate(frame.columns):
        sheet.set_column(column, column, _width([title, *frame.iloc[:MEASURED_ROWS, column].dropna()]))
        sheet.write_string(0, column, title, bold)
    return sheet


def _width(values: list[Any]) -> int:
    """A Chinese character is as wide as two letters."""
    texts = [value for value in values if isinstance(value, str)]
    widest = max((len(text) + sum(east_asian_width(each) in "WF" for each in text) for text in texts), default=0)
    return min(max(widest + 2, NARROWEST), WIDEST)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    text = disarmed(text) if text.startswith("'") else text  # or an import would take its apostrophe for ours
    return sheet.write_string(row, column, text, *style) if text else 0


def _rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


def _safe(text: Any) -> str | None:
    return None if text is None else disarmed(str(text))
