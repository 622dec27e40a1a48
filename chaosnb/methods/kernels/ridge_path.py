"""The first canonical pair for many values of κ, from one factorisation.

Kernel CCA regresses the smaller side's features B on the larger side, through ``(A + κI)⁻¹``.
Once A is tridiagonal, that inverse costs almost nothing for each κ.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import types
from scipy.linalg import blas, lapack

from chaosnb.core.checks import Array
from chaosnb.core.compile import MATRIX, VECTOR, kernel

from .canonical import Moments, centred, ridge_root, solve
from .low_rank import Side, moments_of

#: With fewer features than this on a side, solving each κ afresh is quicker.
_WORTHWHILE_RANK = 90


@dataclass(frozen=True)
class Path:
    """For each κ: the eigenvalue, the training correlation, and a column of each side's weights."""

    rho: Array
    correlation: Array
    weights: tuple[Array, Array]


class RidgePaths:
    """Solve for every κ, on all the rows that `everything` sums except a run of them."""

    def __init__(self, x: Side, y: Side, everything: Moments, kappas: Array) -> None:
        self.sides, self.everything, self.kappas = (x, y), everything, kappas
        self._gram: Array | None = None

    def without(self, unused: slice) -> Path:
        """Leave out these rows."""
        ranks = [side.rank for side in self.sides]
        direction = 1 if ranks[0] >= ranks[1] else -1
        if len(self.kappas) < 3 or min(ranks) < _WORTHWHILE_RANK:
            return self._one_by_one(self._moments(unused))
        if max(ranks) > self.everything.n - (unused.stop - unused.start):
            richer, poorer = self.sides[::direction]
            found = self._among_rows(richer, poorer, unused)
        else:
            moments = self._moments(unused)
            found = self._among_features(moments if direction == 1 else moments.swapped())
        large, small = found.weights[::direction]
        return Path(found.rho, found.correlation, (large, small))

    def _moments(self, unused: slice) -> Moments:
        return self.everything - moments_of(*self.sides, unused) if unused.stop else self.everything

    def _one_by_one(self, moments: Moments) -> Path:
        solutions = [solve(moments, kappa) for kappa in self.kappas]
        wx, wy = (np.hstack([s.weights[side] for s in solutions]) for side in (0, 1))
        rho, correlation = np.hstack([(s.rho, s.correlation) for s in solutions])
        return Path(rho, correlation, (wx, wy))

    def _among_features(self, moments: Moments) -> Path:
        """Take for A the larger side's scatter matrix."""
        regression = _Regression(centred(moments.xx, moments.x, moments.n), moments.cross)
        scatter = centred(moments.yy, moments.y, moments.n)
        explained = (regression.square(kappa, 1.0) for kappa in self.kappas)
        covariance, z = self._leading_pairs((part, scatter - part) for part in explained)
        return self._path(covariance, regression.solve(z, self.kappas), z, scatter)

    def _among_rows(self, large: Side, small: Side, unused: slice) -> Path:
        """Take for A its Gram matrix, which is smaller when features outnumber rows."""
        features = large.features(slice(None))
        if self._gram is None:
            self._gram = blas.dsyrk(1.0, features, lower=1)
        kept = np.delete(np.arange(len(features)), unused)
        gram = _without(self._gram, unused)
        ones = np.ones(len(gram))
        means = blas.dsymv(1 / len(gram), gram, ones, lower=1)
        gram = blas.dsyr2(-1.0, means - means.mean() / 2, ones, lower=1, a=gram, overwrite_a=1)
        targets = np.ascontiguousarray(small.features(slice(None))[kept])
        products = self.everything.yy if small is self.sides[1] else self.everything.xx
        products = blas.dsyrk(-1.0, small.features(unused), 1.0, products, trans=1, lower=1)
        scatter = centred(products, sums := targets.sum(axis=0), len(kept))
        targets -= sums / len(kept)
        regression = _Regression(gram, targets)
        unexplained = (regression.square(kappa, kappa) for kappa in self.kappas)
        covariance, z = self._leading_pairs((scatter - part, part) for part in unexplained)
        on_rows = np.zeros((len(features), len(self.kappas)))
        solved = regression.solve(z, self.kappas)
        on_rows[kept] = solved - solved.mean(axis=0)
        return self._path(covariance, blas.dgemm(1.0, features, on_rows, trans_a=1), z, scatter)

    def _leading_pairs(self, scatters: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
        """Return covariances and weights, from each κ's explained and unexplained scatter."""
        pairs = [_leading(*parts, k) for parts, k in zip(scatters, self.kappas, strict=True)]
        return np.array([c for c, _ in pairs]), np.column_stack([z for _, z in pairs])

    def _path(self, covariance: Array, w: Array, z: Array, scatter: Array) -> Path:
        """Score the weights z and their regression w, whose variates have this covariance."""
        uu = covariance - self.kappas * (w * w).sum(axis=0)
        vv = (z * blas.dsymm(1.0, scatter, z, lower=1)).sum(axis=0)
        rho = np.sqrt(covariance / (vv + self.kappas * (z * z).sum(axis=0)))
        length_u, length_v = (np.sqrt(np.where(s > 0, s, np.inf)) for s in (uu, vv))
        correlation, size = covariance / length_u / length_v, np.sqrt(self.everything.n)
        weights = w * (size / length_u), z * (size / length_v)
        return Path(np.minimum(rho, 1.0), np.minimum(correlation, 1.0), weights)


def _without(square: Array, unused: slice) -> Array:
    """Return the lower triangle with a run of rows and columns left out."""
    start, stop = unused.start, unused.stop
    rest = np.zeros((len(square) - stop + start,) * 2, order="F")
    rest[:start, :start] = square[:start, :start]
    rest[start:, :start] = square[stop:, :start]
    rest[start:, start:] = square[stop:, stop:]
    return rest


class _Regression:
    """``(A + κI)⁻¹ B`` for any κ, with ``A = Q T Qᵀ`` given by its lower triangle.

    Both matrices are overwritten.
    """

    def __init__(self, a: Array, b: Array) -> None:
        packed, self.diagonal, self.below, self.scales, _ = lapack.dsytrd(a, 1, 16 * len(a), 1)
        self.reflectors = np.asfortranarray(packed[1:, :-1])
        self.rotated = self._rotate(b, "N")
        self._half = np.empty_like(self.rotated)

    def square(self, kappa: float, factor: float) -> Array:
        """Return the lower triangle of ``factor Bᵀ (A + κI)⁻¹ B``."""
        _half_solve(self.diagonal, self.below, kappa, self.rotated, self._half)
        return blas.dsyrk(factor, self._half.T, lower=1)

    def solve(self, z: Array, kappas: Array) -> Array:
        """Return ``(A + κI)⁻¹ B z`` for each column z and its κ."""
        targets = blas.dgemm(1.0, self.rotated.T, z, trans_a=1)
        columns = [
            lapack.dptsv(self.diagonal + kappa, self.below, target)[2]
            for kappa, target in zip(kappas, targets.T, strict=True)
        ]
        return self._rotate(np.column_stack(columns), "T")

    def _rotate(self, matrix: Array, operation: str) -> Array:
        """Return ``Qᵀ matrix`` for "N" and ``Q matrix`` for "T": LAPACK acts on the transpose."""
        matrix, columns = np.ascontiguousarray(matrix), matrix.shape[1]
        work = 64 * (columns + 65) if columns > 16 else columns  # room for blocks, where they pay
        lapack.dormqr("R", operation, self.reflectors, self.scales, matrix[1:].T, work, 1)
        return matrix


@kernel(VECTOR, VECTOR, types.float64, MATRIX, MATRIX, fastmath={"contract"})
def _half_solve(diagonal: Array, below: Array, kappa: float, b: Array, out: Array) -> None:
    """Set ``out = L⁻¹ b``, where ``L Lᵀ = T + κI``. LAPACK would go one column at a time."""
    pivot = np.sqrt(diagonal[0] + kappa)
    out[0] = b[0] / pivot
    for i in range(1, len(b)):
        link = below[i - 1] / pivot
        pivot = np.sqrt(diagonal[i] + kappa - link * link)
        scale, row, last, given = 1 / pivot, out[i], out[i - 1], b[i]
        for j in range(len(row)):
            row[j] = (given[j] - link * last[j]) * scale


def _leading(explained: Array, unexplained: Array, kappa: float) -> tuple[float, Array]:
    """Return the weights z whose variate is best explained, and that explained scatter.

    Values of ρ crowd together near 1, where Lanczos' method would crawl. Measuring against what is
    left unexplained gives it ``ρ² / (1 - ρ²)``, which spreads them out.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import, and seldom needed

    root = ridge_root(unexplained, kappa)

    def apply(vector: Array) -> Array:
        z = blas.dtrsv(root, vector, lower=1, trans=1)
        return blas.dtrsv(root, blas.dsymv(1.0, explained, z, lower=1), lower=1)

    start = np.sin(np.arange(1.0, len(root) + 1) ** 2)  # patternless, and the same every time
    operator = LinearOperator(root.shape, apply, dtype=np.float64)
    values, vectors = eigsh(operator, 1, which="LA", v0=start, ncv=10, tol=1e-5)
    return max(values[0], 0.0), blas.dtrsv(root, vectors[:, 0], lower=1, trans=1)
