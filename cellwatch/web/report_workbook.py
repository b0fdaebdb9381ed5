"""The report as an Excel workbook, a sheet for each of its parts."""

from collections.abc import Iterator
from datetime import timedelta
from io import BytesIO
from typing import Any

import pandas as pd
from flask import current_app

from cellwatch.jobs.report import Report, Section
from cellwatch.language import _
from cellwatch.plant import alert_words, words
from cellwatch.plant.alerts import Alert
from cellwatch.plant.states import STATES
from cellwatch.plant.week import COURSES, DAYS
from cellwatch.sources.writing import write_workbook
from cellwatch.web import report_words
from cellwatch.web.context import service, wording
from cellwatch.web.formats import condition_name, local_time

Row = dict[str, Any]


def workbook(report: Report) -> BytesIO:
    parts = {
        _("Report"): _about(report),
        _("States"): _states(report),
        _("Medians"): _medians(report),
        _("Cells"): _cells(report),
        _("Open alerts"): _open_alerts(report),
        _("What was done"): _deeds(report),
    }
    file = BytesIO()
    write_workbook(file, {name: [pd.DataFrame(list(rows) or {_("None"): []})] for name, rows in parts.items()})
    file.seek(0)
    return file


def _about(report: Report) -> Iterator[Row]:
    origin = [service().config.plant.name, _("Simulated data") if current_app.config["SIMULATED"] else ""]
    made = _("Made at %(time)s.", time=local_time(report.made_at))
    lines = [*origin, report_words.subject(report), *report_words.cautions(report), report_words.legend(), made]
    return ({report_words.title(report): line} for line in lines if line)


def _states(report: Report) -> Iterator[Row]:
    conditions = {each: _condition(each) for each in report_words.conditions(report)}
    titles = conditions | {course: report_words.course(course) for course in COURSES} | {"flagged": _("Out of range")}
    for place, section in _named(report, _("All"), report.total):
        counts = {title: section.counts[key] for key, title in titles.items()}
        yield place | {_("Cells"): len(section.cells), **counts, _("Open alerts"): len(section.open_alerts)}


def _medians(report: Report) -> Iterator[Row]:
    days = [str(report.period.day - timedelta(days=ago)) for ago in reversed(range(DAYS))]
    for name in report.indicators:
        for place, section in _named(report, _("All"), report.total):
            values = {day: round(value, 3) for day, value in zip(days, section.trends.get(name, []), strict=False)}
            yield {_("Indicator"): report_words.column(name)} | place | values


def _cells(report: Report) -> Iterator[Row]:
    for place, section in _named(report, _("Whole plant"), report.general):
        for cell in section.notable:
            yield place | {
                _("Cell"): cell.cell,
                _("Course"): report_words.course(cell.course),
                _("State"): _condition(cell.condition),
                _("Last seven days"): " ".join({None: "–", "unsure": "?"}.get(day, day or "") for day in cell.days),
                _("Out of range"): "; ".join(map(report_words.breach, cell.breaches)),
            }


def _open_alerts(report: Report) -> Iterator[Row]:
    for place, section in _named(report, _("Whole plant"), report.general):
        for alert in section.open_alerts:
            shown = {_("Since"): local_time(alert.since), _("Standing"): report_words.standing(alert, report)}
            yield place | _alert(alert) | shown | {_("Note"): alert.note}


def _deeds(report: Report) -> Iterator[Row]:
    for place, section in _named(report, _("Whole plant"), report.general):
        for deed in section.deeds:
            step = deed.step
            done = {_("Time"): local_time(step.time), _("Who"): step.who, _("Action"): alert_words.action(step.action)}
            yield place | _alert(deed.alert) | done | {_("Note"): step.note, _("Outcome"): report_words.outcome(deed)}


def _named(report: Report, name_of_last: str, last: Section) -> list[tuple[Row, Section]]:
    named = [(words.section_name(section.name), section) for section in report.sections]
    return [({_("Where"): name}, section) for name, section in [*named, (name_of_last, last)]]


def _alert(alert: Alert) -> Row:
    return {_("Alert"): alert_words.headline(alert, wording())}


def _condition(condition: str) -> str:
    return f"{condition} {condition_name(condition)}" if condition in STATES else condition_name(condition)
