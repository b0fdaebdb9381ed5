"""Which labels tonight's model may learn from. New labels are never their own judge.

Labels that the settled ones speak against are held back, and are heard again every night. So a careless night
stays out while later honest nights get in. If the plant itself changes, the newest labels agree with each other
over days and operators, and the labels from before the change are retired.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from cellwatch.model.bands import likelihoods
from cellwatch.model.examples import Labelled, are_enough
from cellwatch.model.features import DAY, seconds
from cellwatch.model.learning import FOLDS, fit_judge, folds_of
from cellwatch.model.serving import Lineage

NEVER = -(2**62)
_HONEST_ERROR = 0.25  # the share of wrong labels that the gate takes for normal
_BATCH = 5  # fewer labels than this say nothing about their author's care
_LARGE_BATCH = 50
_DECISIVE = 2.0  # a log-likelihood ratio
_LEAST_LOSS = 0.01  # log-likelihood per label; a smaller loss is noise however steady it is
_HEARINGS = 4
_RECENT_LABELS = (40, 80, 160, 320, 640)
_CHANGE_DAYS = 5
_LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Admission:
    held_back: np.ndarray
    outdated: np.ndarray
    since: int  # seconds; labels of earlier readings are outdated
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def used(self) -> np.ndarray:
        return ~self.held_back & ~self.outdated


def admit(labelled: Labelled, serving: Lineage | None, seed: int) -> Admission:
    since = serving.labels_since if serving else NEVER
    since = since if are_enough(labelled.labels[~_outdated(labelled, since)]) else NEVER
    current, held_back = ~_outdated(labelled, since), np.zeros(len(labelled), bool)
    settled = labelled.labels["settled"].to_numpy(bool) | labelled.confirmed
    figures: dict[str, Any] = {"new": int((current & ~settled).sum()), "loss": None, "noise": None}
    if serving and not serving.on_trial and figures["new"] and are_enough(labelled.labels[current & settled]):
        held_back[current], figures["loss"], figures["noise"] = _hold_back(labelled[current], settled[current], seed)
    change = _change(labelled[current], held_back[current])
    if change is not None:
        since, held_back = change, held_back & _outdated(labelled, change)
    outdated = _outdated(labelled, since)
    counts = {"held_back": int((held_back & ~outdated).sum()), "outdated": int(outdated.sum())}
    return Admission(held_back & ~outdated, outdated, since, figures | counts | {"plant_changed": change is not None})


def _outdated(labelled: Labelled, since: int) -> np.ndarray:
    return (seconds(labelled.labels["time"]) < since) & ~labelled.confirmed


def _hold_back(labelled: Labelled, settled: np.ndarray, seed: int) -> tuple[np.ndarray, float, float]:
    """The labels to hold back; and the loss that the other new ones cause on the settled, with its noise."""
    new, held_back = labelled[~settled], np.zeros(len(labelled), bool)
    expected = fit_judge(labelled[settled]).predict_proba(new.X)
    deliveries = _deliveries(new.labels["entered_at"])
    held_back[~settled] = _careless(new, expected, deliveries)
    fit_of_delivery = np.full(len(labelled), np.inf)
    fit_of_delivery[~settled] = pd.Series(_fit(expected, new.y)).groupby(deliveries).transform("mean")
    folds = folds_of(labelled, seed)
    without = _out_of_fold_fit(labelled, settled, folds)[settled]
    for _ in range(_HEARINGS):
        losses = without - _out_of_fold_fit(labelled, ~held_back, folds)[settled]
        loss, noise = float(losses.mean()), max(2 * _standard_error(losses), _LEAST_LOSS)
        if loss <= noise:
            return held_back, loss, noise
        held_back |= fit_of_delivery == fit_of_delivery[~held_back].min()
    return ~settled, loss, noise


def _deliveries(entered_at: pd.Series) -> np.ndarray:
    """Labels that came together: in one file, or else on one day."""
    in_a_file = entered_at.groupby(entered_at).transform("size") >= _BATCH
    return pd.factorize(entered_at.where(in_a_file, entered_at.dt.floor("D")))[0]


def _careless(new: Labelled, expected: np.ndarray, deliveries: np.ndarray) -> np.ndarray:
    """Judges each operator's part of a delivery, then the rest of it as a whole."""
    parts = deliveries * len(new) + new.operators
    careless = _credit(expected, new.y, parts) < 0
    bad_parts = pd.Series(parts).where(careless).groupby(deliveries).transform("nunique").to_numpy()
    rest = _credit(expected, new.y, np.where(careless, -1, deliveries))
    bad_lot = _credit(expected, new.y, deliveries) < 0
    return careless | (rest < _DECISIVE * bad_parts * bad_lot)  # the best of a bad lot can look good by luck


def _credit(expected: np.ndarray, y: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """For each label's batch, the log-odds of honest work against habit, guessing, or mixing up H and L.

    A small batch has the benefit of the doubt. A large one could sway the model, so it must earn its way in.
    """
    batches = pd.factorize(batches)[0]
    counts = np.zeros((batches.max() + 1, 3))
    np.add.at(counts, (batches, y), 1)
    sizes = counts.sum(axis=1)
    habit = gammaln(counts + 1).sum(axis=1) + gammaln(3) - gammaln(sizes + 3)  # any fixed shares of H, F and L
    honest, mixed_up = (np.bincount(batches, _fit(expected, codes)) for codes in (y, 2 - y))
    benefit = _DECISIVE * (1 - sizes / _LARGE_BATCH).clip(-1)
    careless = logsumexp([habit, -sizes * np.log(3), mixed_up], axis=0, b=1 / 3)
    return np.where(sizes >= _BATCH, honest - careless + benefit, _DECISIVE)[batches]


def _change(labelled: Labelled, held_back: np.ndarray) -> int | None:
    """The time from which the labels are better off without the older ones, if there is one."""
    times = seconds(labelled.labels["time"])
    starts = {int(np.sort(times)[-count]) for count in _RECENT_LABELS if count < len(times)}
    gains = {start: _gain_from_forgetting(labelled, times >= start, held_back) for start in sorted(starts)}
    return max(gains, key=gains.__getitem__) if any(gains.values()) else None


def _gain_from_forgetting(labelled: Labelled, recent: np.ndarray, held_back: np.ndarray) -> float:
    """Nothing, unless recent labels foretell those of other days better than all do, and better than a guess."""
    days = seconds(labelled.labels["time"]) // DAY
    newer, older = labelled[recent], ~recent & ~held_back
    if len(set(days[recent])) < _CHANGE_DAYS or not older.any() or not are_enough(newer.labels):
        return 0
    turn = np.unique(days[recent], return_inverse=True)[1] % FOLDS
    folds = [recent & np.isin(days, days[recent][turn == fold]) for fold in range(FOLDS)]
    alone = _out_of_fold_fit(labelled, recent, folds)[recent]
    guess = np.log(np.bincount(newer.y) / len(newer))[newer.y]
    if not _steady(alone - guess, days[recent], newer.operators):
        return 0
    gains = alone - _out_of_fold_fit(labelled, ~held_back, folds)[recent]
    borne_out = _steady(gains, days[recent], newer.operators) and _corroborated(gains, newer, held_back[recent])
    return float(gains.sum()) if borne_out else 0


def _steady(gains: np.ndarray, days: np.ndarray, operators: np.ndarray) -> bool:
    """A gain that neither one day nor one operator among several can produce."""
    by_day, by_operator = (pd.Series(gains).groupby(key).mean().to_numpy() for key in (days, operators))
    return by_day.mean() > max(3 * _standard_error(by_day), _LEAST_GAIN) and (by_operator > 0).mean() > 0.5


def _corroborated(gains: np.ndarray, newer: Labelled, held_back: np.ndarray) -> bool:
    """One bad file can span many days and operators. A change shows without it, and harms no admitted labels."""
    deliveries = _deliveries(newer.labels["entered_at"])
    others, admitted = gains[deliveries != np.bincount(deliveries).argmax()], gains[~held_back]
    harmed = len(admitted) >= _BATCH and admitted.mean() < -2 * _standard_error(admitted)
    return len(others) >= _BATCH and others.mean() > 2 * _standard_error(others) and not harmed


def _out_of_fold_fit(labelled: Labelled, teachers: np.ndarray, folds: list[np.ndarray]) -> np.ndarray:
    """How well each label in a fold is foretold by the teachers outside that fold."""
    expected = np.full((len(labelled), 3), 1 / 3)
    for fold in folds:
        expected[fold] = fit_judge(labelled[teachers & ~fold]).predict_proba(labelled.X[fold])
    return _fit(expected, labelled.y)


def _fit(expected: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The log-likelihood of each label, from an honest operator."""
    return np.log((expected * likelihoods(y, np.full(len(y), _HONEST_ERROR))).sum(axis=1))


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
