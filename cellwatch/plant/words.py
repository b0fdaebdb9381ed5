"""Indicators, values, places and lengths of time in the language being spoken."""

import math
from collections.abc import Iterable
from datetime import timedelta

from cellwatch.language import N_, _, ngettext
from cellwatch.plant.indicators import INDICATORS

NOTHING = "–"

INDICATOR_TITLES = {
    "needle_vibration": N_("Needle vibration"),
    "swing": N_("Swing"),
    "effect_peak_voltage": N_("Effect peak voltage"),
    "effect_count": N_("Anode effects"),
    "metal_level": N_("Metal level"),
    "bath_level": N_("Bath level"),
    "overfeed_count": N_("Overfeeds"),
    "underfeed_count": N_("Underfeeds"),
    "molecular_ratio": N_("Molecular ratio"),
    "temperature": N_("Temperature"),
}


def indicator_name(indicator: str) -> str:
    return _(INDICATOR_TITLES[indicator])


def number(value: float | None, indicator: str) -> str:
    """With the indicator's usual decimals, and one more if it says something: 929.4 must not look like 929."""
    if value is None or math.isnan(value):
        return NOTHING
    return f"{value:.{INDICATORS[indicator].decimals + 1}f}".removesuffix("0").removesuffix(".")


def amount(value: float | None, indicator: str) -> str:
    text = number(value, indicator)
    return text if text == NOTHING else f"{text}\N{NO-BREAK SPACE}{INDICATORS[indicator].unit}".strip()


def limits(lower: float, upper: float, indicator: str) -> str:
    return f"{number(lower, indicator)}–{amount(upper, indicator)}"


def duration(span: timedelta) -> str:
    minutes = max(int(span.total_seconds() // 60), 0)
    if minutes < 120:
        return ngettext("%(num)s minute", "%(num)s minutes", minutes)
    if minutes < 48 * 60:
        return ngettext("%(num)s hour", "%(num)s hours", minutes // 60)
    if span.days < 2 * 365:
        return ngettext("%(num)s day", "%(num)s days", span.days)
    return ngettext("%(num)s year", "%(num)s years", span.days // 365)


def listing(items: Iterable[str]) -> str:
    return _(", ").join(items)


def room_name(room: str) -> str:
    return _("Room %(room)s", room=room) if room.isalnum() and room.isascii() else room or _("Potline")


def section_name(section: str) -> str:
    return _("Section %(section)s", section=section) if section else _("Other cells")
