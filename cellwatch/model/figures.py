"""How well predicted states agree with labels. Labels are partly wrong, so the true accuracy is usually higher."""

from typing import Any

import numpy as np
import pandas as pd

from cellwatch.model.examples import Labelled
from cellwatch.plant.states import STATES

CHANCE = 1 / 3  # no way of guessing has a higher expected macro-F1
_RESAMPLES = 1000


def agreement_figures(labelled: Labelled, predicted: np.ndarray, seed: int) -> dict[str, Any]:
    """Macro-F1 with a 95% interval, from resampling whole groups of labels."""
    groups = labelled.groups
    confusions = np.zeros((groups.max() + 1, 3, 3))
    np.add.at(confusions, (groups, labelled.y, predicted), 1)
    draws = np.random.default_rng(seed).multinomial(len(confusions), _evenly(len(confusions)), _RESAMPLES)
    lower, upper = np.quantile(macro_f1(np.tensordot(draws, confusions, 1)), [0.025, 0.975])
    return {
        "macro_f1": float(macro_f1(confusions.sum(axis=0))),
        "macro_f1_interval": [float(lower), float(upper)],
        "accuracy": float(np.mean(predicted == labelled.y)),
        "confusion": confusions.sum(axis=0).astype(int).tolist(),
        "labels": len(labelled),
    }


def macro_f1(confusions: np.ndarray) -> np.ndarray:
    hits = np.diagonal(confusions, axis1=-2, axis2=-1)
    return (2 * hits / np.maximum(confusions.sum(axis=-1) + confusions.sum(axis=-2), 1)).mean(axis=-1)


def operator_figures(labels: pd.DataFrame, agrees: np.ndarray, rejected: np.ndarray) -> dict[str, dict[str, float]]:
    table = pd.DataFrame({"agrees": agrees, "rejected": rejected}).groupby(labels["operator"].to_numpy())
    summary = table.agg(labels=("agrees", "size"), agreement=("agrees", "mean"), rejected=("rejected", "sum"))
    return summary.to_dict("index")


def random_pick_figures(labels: pd.DataFrame, agrees: np.ndarray) -> dict[str, float] | None:
    """Cells picked at random show the accuracy fairly; the others were picked for being hard or odd."""
    picked = labels["random_pick"].to_numpy(bool)
    return {"labels": int(picked.sum()), "agreement": float(agrees[picked].mean())} if picked.any() else None


def superheat_figures(labels: pd.DataFrame, probabilities: np.ndarray) -> dict[str, Any] | None:
    """No thresholds turn superheat into a state, so this gives its median per state, and a rank correlation."""
    states, leaning = np.array(STATES)[probabilities.argmax(axis=1)], probabilities[:, 0] - probabilities[:, 2]
    superheat = labels["superheat"].to_numpy(float, na_value=np.nan)
    measured = pd.DataFrame({"superheat": superheat, "leaning": leaning, "state": states}).dropna()
    if measured.empty:
        return None
    correlation = measured[["superheat", "leaning"]].corr("spearman", min_periods=5).iloc[0, 1]
    return {
        "labels": len(measured),
        "median": measured.groupby("state")["superheat"].median().to_dict(),
        "correlation": None if np.isnan(correlation) else float(correlation),
    }


def _evenly(count: int) -> np.ndarray:
    return np.full(count, 1 / count)
