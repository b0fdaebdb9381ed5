"""The shift and morning report, by section."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from math import isnan

from cellwatch.jobs.follow_up import Deed, follow_up
from cellwatch.jobs.history import load_potline
from cellwatch.jobs.scopes import cells_in
from cellwatch.jobs.service import Service
from cellwatch.plant.alerts import Alert
from cellwatch.plant.indicators import SHOWN_ORDER
from cellwatch.plant.layout import Layout, Scope, natural_order
from cellwatch.plant.life import Event
from cellwatch.plant.periods import Period
from cellwatch.plant.summary import patience_for
from cellwatch.plant.week import COURSES, SPAN, CellWeek, Week
from cellwatch.store import life, models, readings, states
from cellwatch.store.tables import utc_now


@dataclass(frozen=True)
class Section:
    name: str
    cells: list[CellWeek]
    trends: dict[str, list[float]]
    open_alerts: list[Alert]
    deeds: list[Deed]

    @cached_property
    def counts(self) -> Counter[str | None]:
        """Cells by condition and by course, and those that are "flagged"."""
        counts: Counter[str | None] = Counter(cell.condition for cell in self.cells)
        counts.update(cell.course for cell in self.cells)
        counts["flagged"] = sum(bool(cell.breaches) for cell in self.cells)
        return counts

    @property
    def is_mostly_stale(self) -> bool:
        return self.counts["stale"] > (len(self.cells) - self.counts["stopped"]) / 2

    @property
    def notable(self) -> list[CellWeek]:
        """Cells in alarm or just out of it, then those that have long been outside a range."""
        by_course = [cell for course in COURSES for cell in self.cells if cell.course == course]
        return by_course + [cell for cell in self.cells if not cell.course and cell.chronic_breaches]


@dataclass(frozen=True)
class Report:
    period: Period
    scope: Scope
    made_at: datetime
    sections: list[Section]
    total: Section
    general: Section  # has only the alerts that are about no one section, and their deeds
    events: list[Event]
    unread_cells: int  # not stopped, yet without a reading in the period itself
    newest_reading: datetime | None  # in the whole store
    on_trial: bool  # some states come from a model on trial

    @property
    def indicators(self) -> list[str]:
        """Those with a trend to show."""
        lines = {name: [day for each in self.sections for day in each.trends.get(name, [])] for name in SHOWN_ORDER}
        return [name for name in lines if any(day and not isnan(day) for day in lines[name])]


def make_report(service: Service, period: Period, scope: Scope = Scope()) -> Report:
    now, layout = utc_now(), service.layout
    end = min(period.until, now)
    with service.store.read() as db:
        potline, newest_reading = load_potline(service, db), readings.newest_time(db)
        names = sorted(cells_in(layout, readings.cell_names(db), scope), key=natural_order)
        window = (names, period.until - SPAN, period.until)
        scored = states.load(db, *window, details=["doubt", "model"])
        week = Week.of(potline, service.calendar, period, readings.load(db, *window), scored)
        versions = [models.get(db, int(n)) for n in week.rows.groupby("cell")["model"].last().dropna().unique()]
        open_alerts, deeds = follow_up(db, period.since, end)
        events = life.all_events(db)
    patience = patience_for(week.rows, service.config.plant.stale_after_hours)
    cells = week.cells(names, end, patience, service.config.alerts.states)
    section_of = {cell: layout.place(cell).section for cell in names}
    plant = Section("", cells, week.trends().get("", {}), open_alerts, deeds)
    general, *sections = _by_section(plant, section_of, week.trends(section_of))
    read = set(week.rows["cell"][week.rows["time"] >= period.since].tolist())
    return Report(
        period=period,
        scope=scope,
        made_at=now,
        sections=sections,
        total=_with_alerts_of(plant, [general, *sections]),
        general=general,
        events=[event for event in events if _concerns(event, period, layout, names)],
        unread_cells=sum(cell.cell not in read and cell.condition != "stopped" for cell in cells),
        newest_reading=newest_reading,
        on_trial=any(version and version.on_trial for version in versions),
    )


def _by_section(plant: Section, section_of: Mapping[str, str], trends: Mapping[str, dict]) -> list[Section]:
    """The general part, then each section. Alerts of cells outside `section_of` fall away."""
    names = sorted(set(section_of.values()), key=natural_order)
    sections = {name: Section(name, [], trends.get(name, {}), [], []) for name in names}
    general = Section("", [], {}, [], [])

    def home(alert: Alert) -> Section | None:
        if alert.scope.level == "section":
            return sections.get(alert.scope.name)
        if alert.scope.level == "cell":
            return sections[section_of[alert.scope.name]] if alert.scope.name in section_of else None
        return general if alert.is_about_the_service or section_of.keys() & alert.cells else None

    for cell in plant.cells:
        sections[section_of[cell.cell]].cells.append(cell)
    for alert in sorted(plant.open_alerts, key=lambda alert: (alert.scope.depth, natural_order(alert.scope.name))):
        if section := home(alert):
            section.open_alerts.append(alert)
    for deed in plant.deeds:
        if section := home(deed.alert):
            section.deeds.append(deed)
    return [general, *sections.values()]


def _with_alerts_of(plant: Section, parts: Sequence[Section]) -> Section:
    open_alerts = [alert for part in parts for alert in part.open_alerts]
    return replace(plant, open_alerts=open_alerts, deeds=[deed for part in parts for deed in part.deeds])


def _concerns(event: Event, period: Period, layout: Layout, cells: Sequence[str]) -> bool:
    """An outage during the period, or a planned change in the week that the trends show."""
    start = period.until - SPAN
    lasts = event.since > start if event.kind == "change" else not event.until or event.until > period.since
    return lasts and event.since < period.until and any(layout.covers(event.scope, cell) for cell in cells)
