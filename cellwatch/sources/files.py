"""Readings and labels from a file, through the same normaliser as a historian's rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import IO
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cellwatch.config.plant import Plant
from cellwatch.errors import CellwatchError
from cellwatch.language import N_
from cellwatch.plant.calendar import Calendar
from cellwatch.plant.indicators import INDICATORS, Indicator
from cellwatch.plant.labels import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, POSSIBLE_SUPERHEAT
from cellwatch.plant.states import STATES
from cellwatch.sources import normalise
from cellwatch.sources.aside import Aside
from cellwatch.sources.headers import units_of
from cellwatch.sources.names import squeezed
from cellwatch.sources.normalise import KEY, MOST_AHEAD, Conventions
from cellwatch.sources.numbers import decimal_mark_of, read_numbers
from cellwatch.sources.sheets import sheets_of
from cellwatch.sources.tables import Table, read_table
from cellwatch.sources.text import as_written, plain, read_each
from cellwatch.sources.times import Clock
from cellwatch.sources.zeros import with_lost_zeros

LINES_PER_SHEET = 10**9  # a row's index holds its sheet and its line
SUPERHEAT = Indicator("superheat", "°C", POSSIBLE_SUPERHEAT, "last", 1, ())
NO_HEADER = {
    "readings": N_(
        "No header was found. It needs a column for the cell (cell, 槽号), and at least one indicator, such as "
        "temperature (电解温度). If the headers are there, check the setting encoding (--encoding), now %(encoding)s."
    ),
    "labels": N_(
        "No header was found. It needs columns for the cell (cell, 槽号) and the label (label, 标注). If the headers "
        "are there, check the setting encoding (--encoding), now %(encoding)s."
    ),
}


@dataclass(frozen=True)
class Options:
    """What the file itself does not say. Each overrides the plant's setting."""

    encoding: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    day: date | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)


class ParsedFile:
    def __init__(self, file: IO[bytes], name: str, kind: str, plant: Plant, options: Options, known: Set[str]) -> None:
        self.kind, self.options, self.aside = kind, options, Aside()
        zone = ZoneInfo(options.timezone) if options.timezone else None
        self._clock = Clock(Calendar(plant.zone, plant.shifts), zone, options.date_order or plant.date_order)
        encoding = options.encoding or plant.encoding
        found = [
            (each.name, read_table(each, kind, options.columns, options.day, name))
            for each in sheets_of(file, encoding)
        ]
        self.tables = [table for _, table in found if table]
        self.ignored_sheets = [name for name, table in found if not table]
        if not self.tables:
            raise CellwatchError(NO_HEADER[kind], encoding=encoding)
        self._refuse_unused_options()
        self.parts: dict[tuple[str, ...], list[pd.DataFrame]] = defaultdict(list)  # sheets with the same columns
        self.renamed: dict[str, str] = {}
        for number, table in enumerate(self.tables):
            if len(samples := self._parse(table, number)):
                renamed = with_lost_zeros(set(samples["cell"].cat.categories), known)
                self.parts[tuple(samples)].append(samples.assign(cell=samples["cell"].cat.rename_categories(renamed)))
                self.renamed |= renamed

    @property
    def chunks(self) -> list[pd.DataFrame]:
        return [chunk for chunks in self.parts.values() for chunk in chunks]

    def readings(self) -> Iterator[pd.DataFrame]:
        """A batch of cells at a time, indexed by line. What this sets aside joins `aside`."""
        for cells in normalise.by_cells(self.chunks):
            parts = [normalise.settle(normalise.of_cells(chunks, cells), self.aside) for chunks in self.parts.values()]
            rows = pd.concat(parts).astype({"cell": "str"})
            yield rows if len(parts) == 1 else rows.reset_index().groupby(KEY, as_index=False).last().set_index("index")

    def labels(self, now: datetime) -> pd.DataFrame:
        if not self.chunks:
            return pd.DataFrame(columns=[*KEY, "label", "operator"])
        rows = pd.concat(self.chunks).astype({"cell": "str"})
        faults = [
            (~rows["label"].isin(STATES), "not_a_label", "label"),
            (rows["time"] > now + MOST_AHEAD, "future_label", "label"),
            (rows["operator"].str.len() > MAX_NAME_LENGTH, "too_long", "operator"),
            (rows["note"].str.len() > MAX_NOTE_LENGTH, "too_long", "note"),
        ]
        for faulty, reason, name in faults:
            self.aside.add(rows, faulty[rows.index], reason, values=rows[name])
            rows = rows[~faulty[rows.index]]
        repeated = rows.duplicated([*KEY, "operator"], keep="last")
        self.aside.add(rows, repeated, "repeated", values=rows["label"])
        return rows[~repeated]

    def rejected(self) -> pd.DataFrame:
        """What has been set aside, in the file's order, with its `sheet` and `line`."""
        entries = self.aside.entries().sort_index(kind="stable")
        sheets, lines = np.divmod(entries.index.to_numpy(int), LINES_PER_SHEET)
        names = np.array([table.sheet if len(self.tables) > 1 else "" for table in self.tables], dtype=object)
        return entries.assign(sheet=names[sheets], line=lines).reset_index(drop=True)

    def _refuse_unused_options(self) -> None:
        for name, title in self.options.columns.items():
            if not any(name in table.header.places for table in self.tables):
                raise CellwatchError("There is no column “%(title)s”.", title=title)
        if self.kind == "labels" and any("p_H" in table.header.titles for table in self.tables):
            raise CellwatchError("These are a model's states. Labels are people's judgments.")

    def _parse(self, table: Table, number: int) -> pd.DataFrame:
        raw, first = table.raw.set_axis(table.raw.index + number * LINES_PER_SHEET), number * LINES_PER_SHEET
        is_utc = any(squeezed(table.header.units.get(name)) in ("utc", "gmt") for name in ("time", "date"))
        keys = normalise.parse_keys(
            raw, replace(self._clock, zone=ZoneInfo("UTC")) if is_utc else self._clock, self.aside
        )
        beyond = table.overlong.reindex(keys.index - first)
        self.aside.add(keys, beyond.notna(), "extra_values", values=beyond)
        keys = keys[beyond.isna().to_numpy()]
        mark = decimal_mark_of(raw[name] for name in (*INDICATORS, "superheat") if name in raw)
        if self.kind == "labels":
            return self._parse_labels(raw.loc[keys.index], keys, mark)
        conventions = Conventions(self._clock, units_of(table.header, self.options.units), decimal_mark=mark)
        return normalise.parse_values(raw.assign(rank=raw.index), keys, conventions, self.aside)

    def _parse_labels(self, raw: pd.DataFrame, keys: pd.DataFrame, decimal_mark: str | None) -> pd.DataFrame:
        raw = raw.assign(**{name: "" for name in ("operator", "note", "superheat") if name not in raw})
        superheat = read_numbers(raw["superheat"].astype("category"), SUPERHEAT, None, decimal_mark)
        impossible = (superheat < POSSIBLE_SUPERHEAT[0]) | (superheat > POSSIBLE_SUPERHEAT[1])
        self.aside.add(keys, impossible, "impossible", "superheat", raw["superheat"])
        return keys.assign(
            label=read_each(raw["label"], lambda label: plain(label).upper()).astype("str"),
            operator=read_each(raw["operator"], as_written).astype("str"),
            note=read_each(raw["note"], as_written).astype("str"),
            superheat=np.where(impossible, np.nan, superheat),
        )
