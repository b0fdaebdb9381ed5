"""The report's words, alike on the page and in Excel."""

from collections.abc import Iterator

from cellwatch.jobs.follow_up import Deed
from cellwatch.jobs.report import Report
from cellwatch.language import N_, _, ngettext
from cellwatch.plant import alert_words, words
from cellwatch.plant.alerts import Alert
from cellwatch.plant.indicators import INDICATORS
from cellwatch.plant.life import Event
from cellwatch.plant.states import STATES
from cellwatch.plant.week import CHRONIC_DAYS, DAYS, Breach
from cellwatch.web.engineering.changes import EVENT_NAMES
from cellwatch.web.engineering.forms import scope_name
from cellwatch.web.formats import CONDITION_NAMES, local_time

_COURSES = {
    "new": N_("New alarm"),
    "chronic": N_("Chronic alarm"),
    "continuing": N_("Continuing alarm"),
    "recovered": N_("Recovered"),
}


def title(report: Report) -> str:
    return _("Morning report") if report.period.shift is None else _("Shift report")


def subject(report: Report) -> str:
    return f"{scope_name(report.scope)} · {local_time(report.period.since)} – {local_time(report.period.until)}"


def conditions(report: Report) -> list[str]:
    """The three states, and whatever else some cell is."""
    return [*STATES, *(name for name in CONDITION_NAMES if report.total.counts[name])]


def column(indicator: str) -> str:
    unit = INDICATORS[indicator].unit
    return words.indicator_name(indicator) + (f" ({unit})" if unit else "")


def standing(alert: Alert, report: Report) -> str:
    """Of an alert that was open at the end of the period."""
    end = min(report.period.until, report.made_at)
    if alert.cleared_at:
        fate = _("cleared since")
    elif alert.standing(report.made_at) == "raised":
        fate = _("not acknowledged")
    else:
        fate = alert_words.action(alert.standing(report.made_at)).lower()
    return f"{words.duration(end - alert.since)} · {fate}"


def legend() -> str:
    return _(
        "New: in an alarm state, and not before this period. Chronic: in alarm, as on at least %(days)s of the last "
        "%(week)s days. Recovered: in alarm before, and now surely not. Outcomes of actions are as they stand now.",
        days=CHRONIC_DAYS,
        week=DAYS,
    )


def course(name: str | None) -> str:
    return _(_COURSES[name]) if name else _("Long out of range")


def breach(found: Breach) -> str:
    return _(
        "%(indicator)s %(value)s (range %(limits)s), outside on %(days)s of %(week)s days",
        indicator=words.indicator_name(found.indicator),
        value=words.number(found.value, found.indicator),
        limits=words.limits(found.lower, found.upper, found.indicator),
        days=found.days,
        week=DAYS,
    )


def outcome(deed: Deed) -> str:
    if not deed.alert.cleared_at:
        return _("Still open")
    if deed.outcome == "ended":
        return alert_words.ending(deed.alert)
    if deed.outcome == "returned":
        return _("Recovered, but came back")
    if deed.alert.cleared_at < deed.step.time:
        return _("Had already recovered")
    return _("Recovered after %(time)s", time=words.duration(deed.alert.cleared_at - deed.step.time))


def cautions(report: Report) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    if report.total.is_mostly_stale:
        yield _("Most cells have no fresh readings.")
    if report.period.until > report.made_at:
        yield _("This period is not over yet.")
    if report.unread_cells and not report.total.is_mostly_stale:
        yield ngettext(
            "%(num)s cell has no reading from this period. Its last state stands while that is fresh.",
            "%(num)s cells have no reading from this period. Their last states stand while those are fresh.",
            report.unread_cells,
        )
    if report.on_trial:
        yield _("These states come from a model on trial, which has not yet clearly beaten chance.")
    yield from map(_event, report.events)


def _event(event: Event) -> str:
    until = _("until %(time)s", time=local_time(event.until)) if event.until else ""
    since = _("from %(time)s", time=local_time(event.since))
    return " · ".join(filter(None, [_(EVENT_NAMES[event.kind]), scope_name(event.scope), since, until, event.note]))
