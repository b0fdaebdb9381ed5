"""Filters and functions for templates."""

from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode

import pandas as pd
from flask import Flask, request

from cellwatch.language import N_, _
from cellwatch.language.messages import from_json, translated
from cellwatch.plant import visits, words
from cellwatch.plant.states import STATES
from cellwatch.store.tables import utc_now
from cellwatch.web import navigation
from cellwatch.web.context import service, wording

CONDITION_NAMES = {
    "unsure": N_("Unsure"),
    "stale": N_("No fresh data"),
    "no_state": N_("No state"),
    "start-up": N_("Start-up"),
    "stopped": N_("Stopped"),
}


def init_app(app: Flask) -> None:
    app.jinja_env.filters.update(
        _by_name(words.indicator_name, words.number, words.amount, words.duration, words.listing)
        | _by_name(words.room_name, words.section_name, visits.describe_flag, visits.describe_reason)
        | _by_name(from_json, translated)
        | _by_name(local_time, local_date, form_time, age, ago, lasted, percent, thousands, condition_name, tone)
    )
    app.jinja_env.globals.update(
        _by_name(words.limits, wording, service, url_with, navigation.menu, navigation.current_link)
    )
    app.jinja_env.globals.update(STATES=STATES, now=utc_now)


def local_time(moment: datetime | float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """On the plant's clock. A number is epoch seconds."""
    return (
        words.NOTHING if pd.isna(moment) else _instant(moment).astimezone(service().config.plant.zone).strftime(pattern)
    )


def local_date(moment: datetime | float | None) -> str:
    return local_time(moment, "%Y-%m-%d")


def form_time(moment: datetime | None) -> str:
    return "" if pd.isna(moment) else local_time(moment, "%Y-%m-%dT%H:%M")


def age(moment: datetime | float | None) -> str:
    return words.NOTHING if pd.isna(moment) else words.duration(utc_now() - _instant(moment))


def ago(moment: datetime | float | None) -> str:
    if pd.isna(moment):
        return _("never")
    return _("just now") if utc_now() - _instant(moment) < timedelta(minutes=1) else _("%(age)s ago", age=age(moment))


def lasted(since: datetime | float, until: datetime | None = None) -> str:
    return visits.lasted(_instant(since), until or utc_now())


def percent(share: float | None, decimals: int = 0) -> str:
    return words.NOTHING if pd.isna(share) else f"{share:.{decimals}%}"


def thousands(count: int) -> str:
    return f"{count:,}"


def condition_name(condition: str) -> str:
    return wording()[f"{condition}.word"] if condition in STATES else _(CONDITION_NAMES[condition])


def tone(condition: str) -> str:
    """Which states alarm is the plant's choice."""
    if condition in service().config.alerts.states:
        return "alarm"
    return {"H": "watch", "L": "watch", "F": "normal"}.get(condition, "unknown")


def url_with(**changes: Any) -> str:
    """This page's address with some of its query changed; None removes a parameter."""
    query = {name: value for name, value in (request.args.to_dict(flat=False) | changes).items() if value is not None}
    return f"{quote(request.script_root + request.path)}?{urlencode(query, doseq=True)}".removesuffix("?")


def _instant(moment: Any) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)


def _by_name(*functions: Any) -> dict[str, Any]:
    return {function.__name__: function for function in functions}
