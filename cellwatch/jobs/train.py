"""The nightly training: labels and readings from the store, a model version into it."""

import logging

import pandas as pd
from sqlalchemy import Connection

from cellwatch.errors import CellwatchError
from cellwatch.jobs.history import whole_histories
from cellwatch.jobs.labelling import usable_labels
from cellwatch.jobs.runner import NotYet
from cellwatch.jobs.service import Service
from cellwatch.jobs.training_words import outcome, too_few_labels
from cellwatch.model import training
from cellwatch.model.backtest import TooShortToBacktest, backtest
from cellwatch.model.needs import TooFewLabels
from cellwatch.model.serving import Model, UnreadableModel
from cellwatch.store import labels, models
from cellwatch.store.tables import utc_now

log = logging.getLogger(__name__)


def train(service: Service) -> str:
    settings = service.config.model
    with service.store.read() as db:
        given, serving = training_labels(service, db), _serving_model(db)
    log.info("Training on %s labels.", f"{len(given):,}")
    try:
        trained = training.train(
            whole_histories(service), given, method=settings.method, seed=settings.seed, serving=serving
        )
    except TooFewLabels as lack:
        raise NotYet(too_few_labels(lack.needed)) from None
    return _keep(service, trained)


def compare_methods(service: Service) -> pd.DataFrame:
    with service.store.read() as db:
        given = training_labels(service, db)
    try:
        return backtest(whole_histories(service), given, seed=service.config.model.seed)
    except TooFewLabels as lack:
        raise CellwatchError(too_few_labels(lack.needed)) from None
    except TooShortToBacktest as lack:
        raise CellwatchError(str(lack)) from None


def training_labels(service: Service, db: Connection) -> pd.DataFrame:
    usable, serving = usable_labels(service, db), models.serving(db)
    settled = models.verdicts_of(db, serving.id).query("settled")["label_id"] if serving else []
    random_picks = labels.suggested(db).query("kind == 'random'").set_index(["day", "cell"]).index
    days = pd.MultiIndex.from_arrays([service.calendar.day_starts(usable["time"]), usable["cell"]])
    return usable.assign(
        confirmed=usable["confirmed_by"] != "", settled=usable["id"].isin(settled), random_pick=days.isin(random_picks)
    )


def _serving_model(db: Connection) -> Model | None:
    """A model that cannot be read must not stand in the way of its successor."""
    version = models.serving(db)
    try:
        return Model.from_bytes(models.content(db, version.id)) if version else None
    except UnreadableModel as error:
        log.warning("Training as if there were no model. %s", error)
        return None


def _keep(service: Service, trained: training.Training) -> str:
    content = trained.model.to_bytes()
    described = {name: getattr(trained, name) for name in ("accepted", "on_trial", "figures", "settings")}
    chosen = service.config.model.model_dump(include={"method", "seed"})
    with service.store.write() as db:
        version = models.add(db, trained.verdicts, trained_at=utc_now(), content=content, **described, **chosen)
        serves = trained.accepted and not models.is_pinned(db)
        if serves:
            models.serve(db, version)
    return outcome(trained, version, serves)
