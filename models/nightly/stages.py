"""What each stage adds: the same training with that one stage left out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cellwatch.learn import SSNEL
from cellwatch.model import learning
from cellwatch.model.deciding import allowances, leaned
from cellwatch.model.examples import Labelled
from cellwatch.model.features import NOW
from cellwatch.model.training import train_on
from models.nightly.accuracy import calibration_error
from models.nightly.plants import Plant, show


def run(plants: list[Plant]) -> None:
    runs = pd.concat({plant.name: _variants(plant, seed=0) for plant in plants})
    kind = np.where(runs.index.get_level_values(0).str.startswith("drawn"), "drawn", "folder")
    means = runs.groupby([runs.index.get_level_values(1), kind], sort=False).mean()
    show("Stages left out", means.unstack().reindex(means.index.unique(0)))


def _variants(plant: Plant, seed: int) -> pd.DataFrame:
    examples = plant.examples(plant.labels)
    labelled, test = examples.seen_through(plant.views), plant.views(plant.test_past)
    unlabelled, nothing = plant.views(plant.sample.past[: learning.UNLABELLED_ROWS]), np.empty((0, test.shape[1]))
    network = train_on(examples, "ssnel", seed, None).model.network

    def ensemble(labelled: Labelled = labelled, unlabelled: np.ndarray = unlabelled) -> np.ndarray:
        return learning.fit_pipeline(labelled, unlabelled, "ssnel", seed).learner.predict_proba(test)

    unserved = {
        "the ensemble, uncalibrated and not distilled": ensemble(),
        "no pseudo-labels": ensemble(unlabelled=nothing),
        "no hindsight in cleaning": ensemble(replace(labelled, X_hindsight=labelled.X)),
        "no operators' records": ensemble(replace(labelled, labels=labelled.labels.assign(operator="all"))),
        "no cleaning": learning.learn(labelled, np.ones(len(labelled)), unlabelled, "ssnel", seed).predict_proba(test),
        "no ordinal learner": _without("ordinal", labelled, unlabelled, seed).predict_proba(test),
        "the ordinal learner alone": learning.fit_judge(labelled).predict_proba(test),
        "no views: the features as they are": _on_features(plant, slice(None), seed),
        "no past: the latest values": _on_features(plant, [NOW], seed),
    }
    served = {
        "as served": network(test),
        "no allowance for rare states": replace(network, allowance=np.zeros(3))(test),
        "FlexCon-CE, as served": train_on(examples, "flexcon-ce", seed, None).model.network(test),
    }
    found = served | {name: leaned(given, allowances(given)) for name, given in unserved.items()}
    return pd.DataFrame({name: _figures(plant, given) for name, given in found.items()}).T


def _without(name: str, labelled: Labelled, unlabelled: np.ndarray, seed: int) -> SSNEL:
    members = [member for member in learning.learners() if member[0] != name]
    return learning.fit_pipeline(labelled, unlabelled, "ssnel", seed, members=members).learner


def _on_features(plant: Plant, layers: slice | list[int], seed: int) -> np.ndarray:
    examples = plant.examples(plant.labels)
    parts = examples.past, plant.sample.past[: learning.UNLABELLED_ROWS], plant.test_past
    flat = [pd.DataFrame(past[:, layers][:, :, plant.views.known].reshape(len(past), -1)) for past in parts]
    X, unlabelled, test = (((part - flat[1].mean()) / flat[1].std()).fillna(0).to_numpy() for part in flat)
    return learning.fit_pipeline(Labelled(examples.labels, X, X), unlabelled, "ssnel", seed).learner.predict_proba(test)


def _figures(plant: Plant, probabilities: np.ndarray) -> dict[str, float]:
    states = probabilities.argmax(axis=1)
    error = calibration_error(probabilities.max(axis=1), states == plant.test_truth)
    return {"macro-F1": plant.macro_f1(states), "calibration error": error}
