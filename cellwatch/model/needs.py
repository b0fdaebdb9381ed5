"""How many labels a first model needs. Pages ask, so nothing heavy is imported here."""

from collections.abc import Mapping

from cellwatch.plant.states import STATES

LABELS_PER_STATE = 5


def labels_needed(counts: Mapping[str, int]) -> dict[str, int]:
    """How many more labels of each state are needed; empty when there are enough."""
    short = {state: LABELS_PER_STATE - int(counts.get(state, 0)) for state in STATES}
    return {state: count for state, count in short.items() if count > 0}


class TooFewLabels(Exception):
    def __init__(self, needed: Mapping[str, int]) -> None:
        super().__init__(needed)
        self.needed = dict(needed)
