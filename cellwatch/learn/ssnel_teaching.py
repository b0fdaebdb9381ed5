"""The steps of one SSNEL round, on one committee."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellwatch.learn.committee import Committee, Floats, Indices, Learners, Rows
from cellwatch.learn.pooling import Pool
from cellwatch.learn.ssnel_selection import Nearness, dssa, feature_weights, spda

UNSURE_SHARE = 0.25


@dataclass(frozen=True)
class Teaching:
    co_trainers: Learners
    students: Learners
    eta: float
    spda_by_class: bool
    veto: bool

    def winner(self, committee: Committee, batch: Floats) -> tuple[str, Nearness]:
        """The co-trainer whose labels have the larger Δ. A tie goes to the first."""
        nearness = {
            name: dssa(learner, committee.rows, _labelled_by(name, committee, batch))
            for name, learner in self.co_trainers
        }
        return max(nearness.items(), key=lambda item: item[1].total(self.eta))

    def lesson(self, committee: Committee, pool: Pool, winner: str, batch: Floats) -> tuple[Rows, NDArray[np.bool_]]:
        """The paper's R: the rows that are kept with the winner's labels, and where in the batch they were."""
        pseudo = _labelled_by(winner, committee, batch)
        importances = feature_weights([committee.members[name] for name, _ in self.co_trainers], batch.shape[1])
        kept = spda(pseudo, committee.rows, importances, self.spda_by_class)
        if self.veto:
            kept &= endorsed(pool(committee.scores(batch)), pseudo.y)
        return pseudo[kept], kept

    def teach(self, committee: Committee, lesson: Rows) -> Committee:
        """Eq. 15."""
        taught = Committee.fit(self.students, committee.rows + lesson, committee.n_classes)
        return Committee(committee.members | taught.members, taught.rows, committee.n_classes)

    def rehearse(self, committees: list[Committee], pool: Pool, winner: str, batch: Floats) -> list[Committee]:
        """The round inside each fold. A fold labels the batch itself, or held-out labels would leak through it."""
        return [self.teach(each, self.lesson(each, pool, winner, batch)[0]) for each in committees]


def endorsed(proba: Floats, pseudo_labels: Indices) -> NDArray[np.bool_]:
    """Sureness is ranked within each class: one threshold for all would feed the largest class, or pass no row."""
    likeliest = proba.argmax(axis=1)
    sureness = pd.Series(proba.max(axis=1)).groupby(likeliest).rank(pct=True).to_numpy()
    return (likeliest == pseudo_labels) & (sureness > UNSURE_SHARE)


def _labelled_by(name: str, committee: Committee, batch: Floats) -> Rows:
    return Rows(batch, committee.members[name].predict(batch), np.ones(len(batch)))
