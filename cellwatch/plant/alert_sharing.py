"""Which cells' alerts are one trouble that much of a section shares."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from cellwatch.plant.alerts import Alert, Ending, Key
from cellwatch.plant.layout import Layout, Scope

FEWEST_SHARING = 4


def shared_troubles(
    own_alerts: Iterable[Alert], watched_cells: Iterable[str], layout: Layout, share: float, already: Collection[Key]
) -> dict[Key, list[Alert]]:
    """Those that are `already` shared stay so down to half as many cells, so that they do not come and go."""
    sizes = Counter(scope for cell in watched_cells for scope in {Scope(), _section(layout, cell)})
    candidates = defaultdict(list)
    for alert in own_alerts:
        section = _section(layout, alert.scope.name)
        # A whole plant falls silent for one cause; other troubles are each section's crew's to see to.
        for scope in {Scope(), section} if alert.kind == "silent" else {section}:
            candidates[Key(alert.kind, alert.subject, scope)].append(alert)
    shared = {
        key: parts
        for key, parts in candidates.items()
        if len(parts) >= max(share * sizes[key.scope], FEWEST_SHARING) / (2 if key in already else 1)
    }
    return {key: parts for key, parts in shared.items() if not _is_within_the_plants(key, shared)}


def shared_ending(parts: Iterable[Alert]) -> Ending:
    """From its last parts: it has recovered only if they all have."""
    endings = {part.ending or "dispersed" for part in parts}
    return endings.pop() if len(endings) == 1 else "dispersed"


def _is_within_the_plants(key: Key, shared: Collection[Key]) -> bool:
    return key.kind == "silent" and key.scope != Scope() and key._replace(scope=Scope()) in shared


def _section(layout: Layout, cell: str) -> Scope:
    section = layout.place(cell).section
    return Scope("section", section) if section else Scope()
