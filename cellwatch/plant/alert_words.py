"""An alert in the language being spoken, alike on pages and in notifications."""

from cellwatch.language import N_, _, ngettext
from cellwatch.plant import words
from cellwatch.plant.alerts import Alert
from cellwatch.plant.visits import describe_reason
from cellwatch.plant.wording import Wording

MOST_NAMED = 8  # of a shared alert's cells

_JOBS = {
    "sync": (N_("The historian cannot be read"), N_("No new readings arrive. Tell plant IT.")),
    "score": (N_("Scoring has failed"), N_("New readings get no state. Tell the process engineer.")),
    "train": (N_("Retraining has failed"), N_("The last model still serves. Tell the process engineer.")),
    "backup": (N_("The backup has failed"), N_("New labels and settings have no copy. Tell plant IT.")),
}
WATCHED_JOBS = list(_JOBS)

_ENDINGS = {
    "recovered": N_("Recovered"),
    "stopped": N_("Stopped or restarted"),
    "withdrawn": N_("No longer applies"),
    "lapsed": N_("No longer measured"),
    "dispersed": N_("No longer shared"),
}
_ACTIONS = {
    "raised": N_("Raised"),
    "announced": N_("Announced"),
    "acknowledged": N_("Acknowledged"),
    "shelved": N_("Shelved"),
    "unshelved": N_("Taken off the shelf"),
    "cleared": N_("Cleared"),
}


def place(alert: Alert) -> str:
    if alert.is_about_the_service:
        return alert.scope.name or _("Service")
    if alert.scope.level == "cell":
        return _("Cell %(cell)s", cell=alert.scope.name)
    name = words.section_name(alert.scope.name) if alert.scope.name else _("Potline")
    return ngettext("%(place)s, %(num)s cell", "%(place)s, %(num)s cells", len(alert.cells), place=name)


def trouble(alert: Alert, wording: Wording) -> str:
    match alert.kind:
        case "state":
            return _("%(word)s (%(state)s)", word=wording[f"{alert.subject}.word"], state=alert.subject)
        case "high":
            return _("%(indicator)s above its range", indicator=words.indicator_name(alert.subject))
        case "low":
            return _("%(indicator)s below its range", indicator=words.indicator_name(alert.subject))
        case "silent":
            return _("No new readings")
        case "job":
            return _(_JOBS[alert.subject][0])
        case "channel":
            return _("Notifications through %(channel)s are failing", channel=alert.subject)


def evidence(alert: Alert) -> str:
    """What was last seen of it; empty where there is no more to say."""
    details = alert.details
    if alert.is_shared:
        return words.listing(alert.cells[:MOST_NAMED]) + ("…" if alert.cells[MOST_NAMED:] else "")
    if "value" in details:
        limits = words.limits(details["lower"], details["upper"], alert.subject)
        return _("%(value)s, range %(limits)s", value=words.amount(details["value"], alert.subject), limits=limits)
    return describe_reason(details["reasons"][0]) if details.get("reasons") else ""


def advice(alert: Alert, wording: Wording) -> str:
    match alert.kind:
        case "state":
            return wording[f"{alert.subject}.definition"]
        case "high" | "low":
            return wording[f"{alert.subject}.{alert.kind}.check"]
        case "silent":
            return _("Check the pot controller and its link to the historian. Mark a stopped cell as stopped.")
        case "job":
            return _(_JOBS[alert.subject][1])
        case "channel":
            return _("Its messages wait, and are tried again. Watch this page, and tell plant IT.")


def headline(alert: Alert, wording: Wording) -> str:
    return _("%(place)s: %(trouble)s", place=place(alert), trouble=trouble(alert, wording))


def ending(alert: Alert) -> str:
    return _(_ENDINGS[alert.ending]) if alert.ending else ""


def action(name: str) -> str:
    return _(_ACTIONS[name])
