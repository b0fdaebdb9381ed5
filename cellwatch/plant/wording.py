"""What the states and the broken ranges mean. The defaults are general practice, which each plant may rewrite."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cellwatch.language import N_, _, spoken

MAX_WORD_LENGTH = 24
MAX_TEXT_LENGTH = 500

_STATES = {
    "H": (N_("Over-stable"), N_("Superheat stability is higher than needed. Worth a look.")),
    "F": (N_("Normal"), N_("Superheat stability is moderate. The cell runs as it should.")),
    "L": (N_("Unstable"), N_("Superheat stability is low. The cell needs attention.")),
}
_NOISE_IS_LOW = (N_("The signal is unusually quiet."), N_("Check the voltage measurement and its wiring."))
_EFFECTS_ARE_LOW = (N_("The bath may be rich in alumina."), N_("Check for overfeeding and sludge."))
_FEEDING = N_("Check the feeders, the breakers and the alumina supply.")
_EFFECTS = N_("Check the feeders, the breakers and the bath level.")
_BREACHES = {
    "needle_vibration.high": (
        N_("Fast voltage noise points to the anodes."),
        N_("Check anode currents, the anodes last set, and the metal level."),
    ),
    "needle_vibration.low": _NOISE_IS_LOW,
    "swing.high": (
        N_("Slow voltage swings point to an unsteady metal pad."),
        N_("Check the metal level, the voltage, sludge and the ledge."),
    ),
    "swing.low": _NOISE_IS_LOW,
    "effect_peak_voltage.high": (N_("A strong anode effect has heated the bath."), _EFFECTS),
    "effect_peak_voltage.low": _EFFECTS_ARE_LOW,
    "effect_count.high": (N_("The bath keeps running short of alumina."), _EFFECTS),
    "effect_count.low": _EFFECTS_ARE_LOW,
    "metal_level.high": (
        N_("A deep metal pad draws heat from the cell, which cools it and favours sludge."),
        N_("Measure again. Check the tapping amounts, sludge and the ledge."),
    ),
    "metal_level.low": (
        N_("A shallow metal pad is less steady. The side ledge may be melting."),
        N_("Measure again. Check the tapping amounts, the temperature and the noise."),
    ),
    "bath_level.high": (
        N_("The side ledge may be melting, and bath may reach the stubs."),
        N_("Check the temperature, the side ledge and the stubs. Tap bath if needed."),
    ),
    "bath_level.low": (
        N_("Too little bath dissolves alumina poorly, and brings sludge and anode effects."),
        N_("Check the temperature and the cover. Add bath if needed."),
    ),
    "overfeed_count.high": (N_("The controller keeps finding the bath lean."), _FEEDING),
    "overfeed_count.low": (N_("The controller seldom finds the bath lean."), _FEEDING),
    "underfeed_count.high": (N_("The controller keeps finding the bath rich."), _FEEDING),
    "underfeed_count.low": (N_("The controller seldom finds the bath rich."), _FEEDING),
    "molecular_ratio.high": (
        N_("A high ratio keeps carbon dust in the bath, which costs current efficiency."),
        N_("Check AlF₃ additions, the AlF₃ feeder and carbon dust."),
    ),
    "molecular_ratio.low": (
        N_("An acid bath dissolves alumina slowly, and its lower liquidus raises the superheat."),
        N_("Check AlF₃ additions and sludge."),
    ),
    "temperature.high": (
        N_("High temperature means high superheat, which melts the side ledge and costs current efficiency."),
        N_("Measure again. Check for anode spikes, sludge and recent effects, and check the AlF₃ feeder."),
    ),
    "temperature.low": (
        N_("A cold bath dissolves alumina poorly, and grows ledge and sludge."),
        N_("Check the voltage, the cover, AlF₃ additions and the metal level."),
    ),
}

DEFAULTS = {
    f"{subject}.{part}": text
    for table, parts in ((_STATES, ("word", "definition")), (_BREACHES, ("meaning", "check")))
    for subject, texts in table.items()
    for part, text in zip(parts, texts, strict=True)
}


@dataclass(frozen=True)
class Wording:
    """Texts by key, such as "L.word", "L.definition", "temperature.high.meaning" and "temperature.high.check"."""

    own: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # key → language → the plant's text

    def __getitem__(self, key: str) -> str:
        """The plant's text in another language beats the default, which may say the opposite."""
        own = self.own.get(key, {})
        return own.get(spoken.get()) or next(iter(own.values()), "") or _(DEFAULTS[key])
