"""One night's training: gather, gate, clean, learn, calibrate, and pack the result for serving."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cellwatch.model import figures, learning
from cellwatch.model.deciding import allowances, leaned
from cellwatch.model.distilling import distil
from cellwatch.model.doubts import Doubts
from cellwatch.model.examples import Examples, Labelled, gather
from cellwatch.model.explaining import reliance
from cellwatch.model.features import DAY, HISTORY
from cellwatch.model.gate import Admission, admit
from cellwatch.model.learning import Calibration, Fitted, Method
from cellwatch.model.serving import FORMAT, Knowledge, Lineage, Model
from cellwatch.model.views import Views
from cellwatch.plant.indicators import INDICATOR_NAMES
from cellwatch.plant.states import STATES

CLEAR_MARGIN = 0.03  # by which the interval must clear chance for a trial to end
_TAUGHT_ROWS = 6000
_STALE = 7 * DAY  # a refusal keeps the serving model only while it has seen readings this recent


@dataclass(frozen=True)
class Training:
    model: Model
    accepted: bool
    on_trial: bool
    figures: dict[str, Any]
    settings: dict[str, Any]
    verdicts: pd.DataFrame  # label_id, verdict, proposed, p_right, reason, settled


def train(
    histories: Iterable[pd.DataFrame],
    labels: pd.DataFrame,
    *,
    method: Method = "ssnel",
    seed: int = 0,
    serving: Model | None = None,
) -> Training:
    """`histories` yields whole cells, once. Labels of absent or extraordinary readings are left out."""
    if method not in get_args(Method):
        raise ValueError(f"The method must be one of {', '.join(get_args(Method))}, not {method!r}.")
    with threadpool_limits(1):  # the matrices are small, and the pages need the other cores
        return train_on(gather(histories, labels, seed), method, seed, serving.lineage if serving else None)


def train_on(examples: Examples, method: Method, seed: int, serving: Lineage | None) -> Training:
    views = examples.sample.views()
    everything = examples.seen_through(views)
    admission = admit(everything, serving, seed)
    labelled, unlabelled = everything[admission.used], views(examples.sample.past[:_TAUGHT_ROWS])
    fitted = learning.fit_pipeline(labelled, unlabelled, method, seed)
    out_of_fold = learning.cross_validate(labelled, unlabelled, method, seed)
    calibrated = Calibration.fit(out_of_fold, labelled)
    out_of_fold = leaned(out_of_fold, allowances(out_of_fold))
    agreement = figures.agreement_figures(labelled, out_of_fold.argmax(axis=1), seed)
    on_trial = _on_trial(agreement, serving)
    lineage = Lineage(on_trial, admission.since, examples.newest, _fingerprint(method, labelled.labels))
    taught = calibrated(fitted.learner.predict_proba(unlabelled))
    model = _packed(views, examples.sample.past, taught, labelled, lineage, seed)
    unseen = model.network(everything.X)
    unseen[admission.used] = out_of_fold
    verdicts = _verdicts(everything, admission, fitted, unseen)
    accepted = not (admission.held_back.any() and serving and _brings_nothing(lineage, serving))
    measured = agreement | _details(everything, admission, verdicts, unseen, model)
    return Training(model, accepted, on_trial, measured, _settings(method, seed, fitted), verdicts)


def _on_trial(agreement: dict[str, Any], serving: Lineage | None) -> bool:
    """A trial ends by the interval, and starts again only by the estimate, so alerts do not flicker with noise."""
    proven = serving is not None and not serving.on_trial
    return (agreement["macro_f1"] if proven else agreement["macro_f1_interval"][0]) <= figures.CHANCE + CLEAR_MARGIN


def _packed(
    views: Views, past: np.ndarray, taught: np.ndarray, labelled: Labelled, lineage: Lineage, seed: int
) -> Model:
    network = distil(views(past[: len(taught)]), taught, seed)
    leaning = reliance(lambda rows: network(views(rows)), views, past[:1000])
    doubts = Doubts.learn(past, views.typical, leaning)
    return Model(views, network, doubts, knowledge_of(labelled), lineage)


def knowledge_of(labelled: Labelled) -> Knowledge:
    judge = learning.fit_judge(labelled)
    return Knowledge(judge.coef_, judge.covariance_)


def _fingerprint(method: Method, labels: pd.DataFrame) -> str:
    used = labels[["id", "label", "confirmed"]].to_csv(index=False, lineterminator="\n")
    return hashlib.sha256((method + used).encode()).hexdigest()


def _brings_nothing(candidate: Lineage, serving: Lineage) -> bool:
    return candidate.fingerprint == serving.fingerprint and candidate.readings_until - serving.readings_until < _STALE


def _verdicts(everything: Labelled, admission: Admission, fitted: Fitted, unseen: np.ndarray) -> pd.DataFrame:
    """CLCF's verdict on each label that it saw, and the gate's on the others."""
    states, cleaner, used = np.array(STATES, object), fitted.cleaner, admission.used
    verdicts = pd.DataFrame(
        {
            "label_id": everything.labels["id"],
            "verdict": "removed",
            "proposed": states[unseen.argmax(axis=1)],
            "p_right": unseen[np.arange(len(unseen)), everything.y],
            "reason": np.where(admission.held_back, "held_back", "outdated"),
            "settled": ~admission.held_back,
        }
    )
    verdicts.loc[used, "verdict"], verdicts.loc[used, "reason"] = cleaner.verdicts_, cleaner.reasons_
    verdicts.loc[used, "proposed"] = states[cleaner.proposed_labels_]
    verdicts.loc[used, "p_right"] = cleaner.label_probabilities_
    return verdicts


def _details(
    everything: Labelled, admission: Admission, verdicts: pd.DataFrame, unseen: np.ndarray, model: Model
) -> dict[str, Any]:
    current, agrees = ~admission.outdated & ~everything.confirmed, unseen.argmax(axis=1) == everything.y
    labels, rejected = everything.labels, (verdicts["verdict"] != "kept").to_numpy()
    return {
        "chance": figures.CHANCE,
        "rejected": int(rejected[admission.used].sum()),
        "gate": admission.figures,
        "operators": figures.operator_figures(labels[current], agrees[current], rejected[current]),
        "random_picks": figures.random_pick_figures(labels[admission.used], agrees[admission.used]),
        "superheat": figures.superheat_figures(labels, unseen),
        "reliance": dict(zip(INDICATOR_NAMES, model.doubts.reliance.round(3).tolist(), strict=True)),
    }


def _settings(method: Method, seed: int, fitted: Fitted) -> dict[str, Any]:
    settings = {"method": method, "seed": seed, "format": FORMAT, "history_days": HISTORY.days}
    settings |= {"folds": learning.FOLDS, "reject_below": learning.REJECT_BELOW}
    if method == "ssnel":
        rounds = sum(bool(each.accepted) for each in fitted.learner.rounds_)
        settings |= {"learners": fitted.learner.weights_, "rounds_kept": rounds}
    return settings
