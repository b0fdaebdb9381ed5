"""Maps of where rows lie, drawn from unlabelled rows too. Rows that lie together tend to share a class."""

from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import QuantileTransformer, normalize

from cellwatch.learn.committee import Floats
from cellwatch.learn.features import soften


class MixtureMap(TransformerMixin, BaseEstimator):
    """A row's membership of the components of Gaussian mixtures, from coarse to fine."""

    def __init__(self, sizes: tuple[int, ...] = (2, 3, 4, 6, 8, 12, 16), random_state: int | None = None) -> None:
        self.sizes = sizes
        self.random_state = random_state

    def fit(self, X: Floats, y: None = None) -> Self:
        rng = np.random.RandomState(self.random_state)
        self.mixtures_ = []
        for turn, size in enumerate(self.sizes):
            shape = "full" if turn % 2 == 0 and len(X) / size > 3 * X.shape[1] else "diag"
            mixture = GaussianMixture(min(size, len(X)), covariance_type=shape, reg_covar=0.05, max_iter=15)
            self.mixtures_.append(mixture.set_params(random_state=rng).fit(soften(X)))
        return self

    def transform(self, X: Floats) -> Floats:
        return np.hstack([mixture.predict_proba(soften(X)) for mixture in self.mixtures_]) / np.sqrt(len(self.sizes))


class GraphMap(TransformerMixin, BaseEstimator):
    """Coordinates in which rows are near if a walk between nearest neighbours soon leads from one to the other."""

    def __init__(self, n_neighbors: int = 8, n_components: int = 100, persistence: float = 0.97) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.persistence = persistence

    def fit(self, X: Floats, y: None = None) -> Self:
        self.neighbours_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(X) - 1)).fit(soften(X))
        links = self.neighbours_.kneighbors_graph().toarray()
        links += links.T
        degrees = np.sqrt(links.sum(axis=1))
        values, vectors = eigh(links / np.outer(degrees, degrees), driver="evd")
        self.places_ = normalize((vectors / (1 - self.persistence * values))[:, -self.n_components :])
        return self

    def transform(self, X: Floats) -> Floats:
        return self.places_[self.neighbours_.kneighbors(soften(X), return_distance=False)].mean(axis=1)


class RankMap(TransformerMixin, BaseEstimator):
    """Nyström features of a Laplacian kernel on ranks. Like a tree, it heeds only the order of a column's values."""

    def __init__(self, n_landmarks: int = 300) -> None:
        self.n_landmarks = n_landmarks

    def fit(self, X: Floats, y: None = None) -> Self:
        self.ranks_ = QuantileTransformer(n_quantiles=min(50, len(X)), subsample=None).fit(X)
        self.landmarks_ = self.ranks_.transform(X[: self.n_landmarks])
        values, vectors = eigh(self._kernel(self.landmarks_), driver="evd")
        self.whitening_ = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
        return self

    def transform(self, X: Floats) -> Floats:
        return self._kernel(self.ranks_.transform(X)) @ self.whitening_

    def _kernel(self, ranks: Floats) -> Floats:
        return np.exp(-1.5 * cdist(ranks, self.landmarks_, "cityblock") / ranks.shape[1])
