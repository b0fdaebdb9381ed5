"""The forward and backward passes of MARS (Friedman 1991), by weighted least squares on several responses."""

import numpy as np

from cellwatch.learn.mars_basis import Hinge, KnotGrid, Term

COLLINEAR = 1e-7  # a column with less than this share of its square outside the model adds nothing
TIE = 1e-9  # closer than this, the first candidate wins, so that rounding never decides


class ForwardPass:
    """Adds, at each step, the pair of hinges that lowers the squared error most.

    With its parent in the model, a mirrored pair spans the same space as parent · x and parent · max(0, x - knot).
    For each such candidate we keep the sums that give its gain, with the model projected out, and update them as
    the model grows. They are arrays of (parents, features, knots), and knot 0 is parent · x.
    """

    def __init__(self, X: np.ndarray, Y: np.ndarray, weights: np.ndarray, knots: np.ndarray, max_degree: int) -> None:
        self.X, self.weights, self.max_degree = X, weights, max_degree
        self.grid = KnotGrid(X, knots)
        self.end_span = min(3 - np.log2(0.05 / X.shape[1]), weights.sum() / 4.1)  # Friedman's, or less if rows are few
        self.terms: list[Term] = [()]
        self.columns = [np.sqrt(weights)]
        self.orthonormal = self.columns[0][None] / np.sqrt(weights.sum())
        self.residuals = Y.T * self.columns[0]
        self.residuals -= self.residuals @ self.orthonormal.T @ self.orthonormal

        self.parents: list[int] = []
        self.squares = np.empty((0, *knots.shape))  # hinge · hinge
        self.crosses = np.empty((0, *knots.shape))  # hinge · line
        self.floors = np.empty((0, *knots.shape))  # a square must pass this; infinite where a knot is barred
        self.fits = np.empty((0, len(self.residuals), *knots.shape))  # hinge · residual, for each response
        self._adopt_parents([0])

    def grow(self, max_terms: int, min_gain: float) -> list[Term]:
        least_gain = max(min_gain, TIE) * (self.residuals**2).sum()
        while (room := max_terms - len(self.terms)) > 0:
            gains = self._pair_gains() if room > 1 else self._single_gains(self.squares, self.fits)
            if gains.max() <= least_gain:
                break
            parent, feature, knot = np.unravel_index(np.argmax(gains >= gains.max() * (1 - TIE)), gains.shape)
            signs = (1, -1) if room > 1 and knot > 0 else (1,)
            hinges = [Hinge(int(feature), float(self.grid.knots[feature, knot]), sign) for sign in signs]
            added = [self._add_term(self.parents[parent], hinge) for hinge in hinges]
            if not any(added):
                self.floors[parent, feature, knot] = np.inf
            elif len(self.terms) < max_terms:
                self._catch_up(sum(added))
        return self.terms

    def _single_gains(self, squares: np.ndarray, fits: np.ndarray) -> np.ndarray:
        return np.einsum("prfk,prfk->pfk", fits, fits) / np.where(squares > self.floors, squares, np.inf)

    def _pair_gains(self) -> np.ndarray:
        """The gain of the line, plus that of the hinge once the line is projected out of it."""
        line_squares = np.where(self.squares[..., :1] > self.floors[..., :1], self.squares[..., :1], np.inf)
        line_fits = self.fits[..., :1]
        slopes = self.crosses / line_squares
        bends = self._single_gains(self.squares - slopes * self.crosses, self.fits - slopes[:, None] * line_fits)
        return bends + (line_fits**2).sum(axis=1) / line_squares

    def _add_term(self, parent: int, hinge: Hinge) -> bool:
        column = self.columns[parent] * hinge(self.X)
        novel = column - self.orthonormal @ column @ self.orthonormal
        if (square := novel @ novel) <= COLLINEAR * (column @ column):
            return False
        self.terms.append((*self.terms[parent], hinge))
        self.columns.append(column / np.sqrt(column @ column))
        self.orthonormal = np.concatenate([self.orthonormal, novel[None] / np.sqrt(square)])
        return True

    def _catch_up(self, n_new: int) -> None:
        """Project the newest terms out of the residuals and of every candidate, then let them be parents."""
        directions = self.orthonormal[-n_new:]
        explained = self.residuals @ directions.T
        self.residuals -= explained @ directions
        overlaps = self.grid.dot(np.array([self.columns[parent] for parent in self.parents])[:, None] * directions)
        _project_out(overlaps, self.squares, self.crosses)
        self.fits -= (explained @ overlaps.reshape(len(overlaps), n_new, -1)).reshape(self.fits.shape)
        if len(self.terms[-1]) < self.max_degree:
            self._adopt_parents(list(range(len(self.terms) - n_new, len(self.terms))))

    def _adopt_parents(self, siblings: list[int]) -> None:
        columns = np.array([self.columns[index] for index in siblings])
        sums = self.grid.dot(columns[:, None] * np.concatenate([self.orthonormal, self.residuals]))
        overlaps, fits = sums[:, : len(self.terms)], sums[:, len(self.terms) :]
        squares, crosses = self.grid.squares_and_crosses(columns**2)
        floors = np.where(self._open_knots(columns, self.terms[siblings[0]]), COLLINEAR * crosses + TIE**2, np.inf)
        _project_out(overlaps, squares, crosses)
        self.parents += siblings
        self.squares = np.concatenate([self.squares, squares])
        self.crosses = np.concatenate([self.crosses, crosses])
        self.floors = np.concatenate([self.floors, floors])
        self.fits = np.concatenate([self.fits, fits])

    def _open_knots(self, columns: np.ndarray, term: Term) -> np.ndarray:
        """A knot needs enough of the parent's rows on both sides, and a feature that is new to it."""
        support = self.grid.weight_on_thinner_side(self.weights * (columns > 0))
        is_open = support >= self.end_span * (2 if term else 1)
        is_open[..., 0] = True
        for hinge in term:
            is_open[:, hinge.feature] = False
        return is_open


def _project_out(overlaps: np.ndarray, squares: np.ndarray, crosses: np.ndarray) -> None:
    squares -= np.einsum("pdfk,pdfk->pfk", overlaps, overlaps)
    crosses -= np.einsum("pdfk,pdf->pfk", overlaps, overlaps[..., 0])


def gcv(rss: np.ndarray, n_terms: np.ndarray, n_rows: float, penalty: float) -> np.ndarray:
    """Generalised cross-validation: each term costs 1, and each knot `penalty` more."""
    freedom = 1 - (n_terms + penalty * (n_terms - 1) / 2) / n_rows
    return np.divide(rss / n_rows, freedom**2, out=np.full(len(rss), np.inf), where=freedom > 0)


def backward_pass(basis: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Drop the least useful column until only the intercept, column 0, is left.

    Returns the columns from last dropped to first, and the squared error of the first 1, 2, ... of them.
    """
    weighted = basis.T * weights
    inverse = np.linalg.inv(weighted @ basis)
    coefficients = inverse @ (weighted @ Y)
    rss = [(weights @ (Y - basis @ coefficients) ** 2).sum()]
    left, dropped = list(range(1, len(inverse))), []
    while left:
        costs = (coefficients[left] ** 2).sum(axis=1) / inverse.diagonal()[left]
        dropped.append(worst := left.pop(costs.argmin()))
        rss.append(rss[-1] + costs.min())
        pivot = inverse[:, worst, None] / inverse[worst, worst]
        coefficients -= pivot * coefficients[worst]
        inverse -= pivot * inverse[worst]
    return [0, *reversed(dropped)], np.array(rss[::-1])
