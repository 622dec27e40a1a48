"""Regularised linear CCA from cross-products: the step that every kernel CCA here ends in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import LinAlgError, blas, lapack

from chaosnb.core.checks import Array


@dataclass(frozen=True)
class Moments:
    """Sums over paired rows of features. Those of `xx` and `yy` fill the lower triangle only.

    They add over blocks of rows, so a long recording is never held at once, and they subtract,
    so a fold costs only its own rows.
    """

    n: int
    x: Array
    y: Array
    xx: Array
    yy: Array
    xy: Array

    @classmethod
    def of(cls, fx: Array, fy: Array, precision: Any = np.float64) -> "Moments":
        """Sum over the rows of two feature matrices, multiplying in this precision."""
        fx, fy = np.asfortranarray(fx), np.asfortranarray(fy)
        a, b = fx.astype(precision, copy=False), fy.astype(precision, copy=False)
        syrk, gemm = blas.get_blas_funcs(("syrk", "gemm"), (a,))
        products = *(syrk(1.0, f, trans=1, lower=1) for f in (a, b)), gemm(1.0, a, b, trans_a=1)
        return cls(len(fx), _sums(fx), _sums(fy), *(np.asarray(p, float) for p in products))

    def widened(self, fx: Array, fy: Array) -> "Moments":
        """Return the sums for the same rows, after their features have gained columns."""
        xx, yy, xy = (
            _completed(*parts)
            for parts in ((self.xx, fx, fx), (self.yy, fy, fy), (self.xy, fx, fy))
        )
        return Moments(self.n, _sums(fx), _sums(fy), xx, yy, xy)

    @property
    def cross(self) -> Array:
        """The cross-products of the centred features."""
        return blas.dger(-1 / self.n, self.x, self.y, a=self.xy)

    def swapped(self) -> "Moments":
        """Return the same sums with the sides exchanged."""
        return Moments(self.n, self.y, self.x, self.yy, self.xx, self.xy.T)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*(value - getattr(other, name) for name, value in vars(self).items()))


def _sums(features: Array) -> Array:
    return blas.dgemv(1.0, features, np.ones(len(features)), trans=1)


def _completed(corner: Array, left: Array, right: Array) -> Array:
    """Return ``leftᵀ right`` given its leading corner; its lower triangle if it is symmetric."""
    rows, columns = corner.shape
    products = np.zeros((left.shape[1], right.shape[1]), order="F")
    products[:rows, :columns] = corner
    if rows < left.shape[1]:
        products[rows:] = blas.dgemm(1.0, left[:, rows:], right, trans_a=1)
    if left is right:
        products[rows:, rows:] = np.tril(products[rows:, rows:])
    elif columns < right.shape[1]:
        products[:rows, columns:] = blas.dgemm(1.0, left[:, :rows], right[:, columns:], trans_a=1)
    return products


@dataclass(frozen=True)
class Solution:
    """Eigenvalues, and weights that turn centred features into variates of variance 1.

    `correlation` is that of the variates on the training rows. `roots` are the Cholesky factors
    of each side's regularised scatter, and `directions` the unit vectors in the coordinates that
    those factors whiten.
    """

    rho: Array
    correlation: Array
    weights: tuple[Array, Array]
    directions: tuple[Array, Array]
    roots: tuple[Array, Array]


def centred(products: Array, sums: Array, n: int) -> Array:
    """Return the lower triangle of the scatter about the mean."""
    return blas.dsyr(-1 / n, sums, lower=1, a=products)


def ridge_root(scatter: Array, kappa: float) -> Array:
    """Return the lower Cholesky factor of ``scatter + kappa I``, overwriting `scatter`."""
    np.fill_diagonal(scatter, scatter.diagonal() + kappa)
    root, failed = lapack.dpotrf(scatter, lower=1, overwrite_a=1, clean=0)
    if failed or np.isnan(root[-1, -1]):
        raise LinAlgError(f"kappa={kappa:g} is lost in rounding error on these data; raise it.")
    return root


def solve(moments: Moments, kappa: float, components: int = 1) -> Solution:
    """Solve the paper's eigenproblem in feature space, where it is never singular.

    With centred Gram matrices ``K = F Fᵀ``, its eigenvalues are the singular values of
    ``(FxᵀFx + κI)^(-1/2) FxᵀFy (FyᵀFy + κI)^(-1/2)``. Components past the rank are zero.
    """
    root_x = ridge_root(centred(moments.xx, moments.x, moments.n), kappa)
    root_y = ridge_root(centred(moments.yy, moments.y, moments.n), kappa)
    cross = blas.dtrsm(1.0, root_x, moments.cross, lower=1, overwrite_b=1)
    cross = blas.dtrsm(1.0, root_y, cross, side=1, lower=1, trans_a=1, overwrite_b=1)
    rho, left, right = leading_singular(cross, components)
    weights, correlation = [], rho
    for root, direction, products, sums in (
        (root_x, left, moments.xx, moments.x),
        (root_y, right, moments.yy, moments.y),
    ):
        w = blas.dtrsm(1.0, root, direction, lower=1, trans_a=1)
        scatter = (w * blas.dsymm(1.0, products, w, lower=1)).sum(axis=0)
        scatter -= (sums[:, None] * w).sum(axis=0) ** 2 / moments.n
        length = np.sqrt(np.where((scatter > 0) & (rho > 1e-13), scatter, np.inf))
        weights.append(w * (np.sqrt(moments.n) / length))
        correlation = correlation / length
    return Solution(
        np.minimum(rho, 1.0),
        np.minimum(correlation, 1.0),
        (weights[0], weights[1]),
        (left, right),
        (root_x, root_y),
    )


def leading_singular(matrix: Array, count: int) -> tuple[Array, Array, Array]:
    """Return the `count` largest singular values, and their left and right vectors."""
    if matrix.shape[0] < matrix.shape[1]:
        values, right, left = leading_singular(np.asfortranarray(matrix.T), count)
        return values, left, right
    size = matrix.shape[1]
    found = min(count, size)
    square = blas.dsyrk(1.0, matrix, trans=1, lower=1)
    right = np.zeros((size, count), order="F")
    vectors = scipy.linalg.eigh(
        square, subset_by_index=(size - found, size - 1), check_finite=False
    )[1]
    if vectors.shape[1] < found:  # LAPACK's bisection can come back empty from a tight cluster
        vectors = scipy.linalg.eigh(square, driver="evd", check_finite=False)[1][:, -found:]
    right[:, :found] = vectors[:, ::-1]
    left = blas.dgemm(1.0, matrix, right)
    values = np.sqrt((left * left).sum(axis=0))
    return values, left / np.where(values > 0, values, 1.0), right


def correlation(u: Array, v: Array) -> Array:
    """Return Pearson's r between matching columns of variates whose training variance is 1.

    It is 0 where one of them is constant to rounding error, as on points that no kernel reaches.
    """
    u, v = u - u.mean(axis=0), v - v.mean(axis=0)
    spread_u, spread_v = (np.sqrt((w * w).mean(axis=0)) for w in (u, v))
    spread = np.where(np.minimum(spread_u, spread_v) > 1e-9, spread_u * spread_v, np.inf)
    return np.clip((u * v).mean(axis=0) / spread, -1.0, 1.0)
