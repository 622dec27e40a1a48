"""Solve kernel CCA on low-rank features, raising the rank until ρ is right to 1e-5."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, blas

from chaosnb.core.checks import Array, as_positive

from .canonical import Moments, Solution, correlation, solve
from .gaussian import RESIDUAL_FLOOR, Factorisation, centre, gram

#: Up to this many rows any rank is allowed, so the answer is exact whatever the kernel.
MAX_EXACT_ROWS = 6000
#: Past that, the most features for one side.
MAX_RANK = 3000

#: The estimated error in ρ allowed to both sides together. The estimate can be low by half,
#: and the promise is 1e-5.
_ERROR_BUDGET = 4e-6
_ROUNDING_BUDGET = 1e-6
_BLOCK_VALUES = 2**20
_ALL = slice(None)


@dataclass(frozen=True)
class KernelFunction:
    """Functions of a point, each a weighted sum of kernels plus a constant."""

    sigma: float
    centres: Array
    coefficients: Array
    offset: Array

    def __call__(self, points: Array) -> Array:
        """Return one row of values for each point."""
        blocks = (
            blas.dgemm(1.0, gram(self.centres, points[rows], self.sigma), self.coefficients)
            for rows in row_blocks(len(points), len(self.centres))
        )
        return np.concatenate(list(blocks)) + self.offset


def row_blocks(n: int, width: int) -> list[slice]:
    """Cut `n` rows into blocks small enough to stay in the processor's cache."""
    size = max(1024, _BLOCK_VALUES // width)
    return [slice(start, start + size) for start in range(0, n, size)]


def as_widths(sigma: Any, name: str = "sigma") -> tuple[float, float]:
    """Return a kernel width for each side, from one number or a pair."""
    pair = tuple(sigma) if np.iterable(sigma) and not isinstance(sigma, str) else (sigma, sigma)
    if len(pair) != 2:
        raise ValueError(f"{name} must be one width or a pair of them, but has {len(pair)} values.")
    return as_positive(pair[0], name), as_positive(pair[1], name)


class Side:
    """One side's data and its current basis, chosen on a sample of the rows."""

    residual: Array
    shift: Array
    _features: Array

    def __init__(
        self, points: Array, sigma: float, kappa: float, name: str, first_try: float | None = None
    ) -> None:
        self.points, self.sigma, self.name = points, sigma, name
        n = len(points)
        self.whole = n <= MAX_EXACT_ROWS
        self.sample = np.arange(n) if self.whole else _sample(points, sigma)
        # A first try that usually suffices. The error follows the residuals' sum, not their mean.
        # One column's residual falls so fast that it can leave the other side most of the budget.
        first_try = first_try or (1e-6 if points.shape[1] == 1 else 4e-6)
        self.tolerance = min(kappa, 1.0) * (first_try if self.whole else min(2e-7, 0.02 / n))
        self._factorise()

    def features(self, rows: slice) -> Array:
        """Return features for a block of rows, less a fixed shift that keeps centring accurate."""
        if self.whole:
            return self._features[rows]
        features, self.residual[rows] = self.basis.features(self.points[rows], self.shift)
        return features

    def project(self, weights: Array, rows: slice) -> Array:
        """Return ``features @ weights`` on some rows, without making their features again."""
        if self.whole:
            return np.column_stack([blas.dgemv(1.0, self._features[rows], w) for w in weights.T])
        return self.function(weights)(self.points[rows])

    def refine(self, factor: float) -> None:
        """Enlarge the basis so that the mean residual falls by `factor`."""
        self.tolerance = min(self.tolerance, self.residual.mean() / factor)
        if self.whole:
            self._features += self.shift  # the factorisation goes on from uncentred features
            self._extend()
            return
        # The sample's own residuals say nothing of rare rows, so the worst of those join it.
        worst = np.argpartition(self.residual, -MAX_EXACT_ROWS // 2)[-MAX_EXACT_ROWS // 2 :]
        self.sample = np.union1d(self.sample, worst[self.residual[worst] > self.tolerance])
        if len(self.sample) > 4 * MAX_EXACT_ROWS:
            self._refuse()
        self._factorise()

    @property
    def exact(self) -> bool:
        """Whether nothing but rounding error is left to gain."""
        return bool(self.residual.max() <= 50 * RESIDUAL_FLOOR)

    def function(self, weights: Array, mean: Array | float = 0.0) -> KernelFunction:
        """Return ``(features - mean) @ weights`` as a sum of kernels on the pivots."""
        coefficients = blas.dtrsm(1.0, self.basis.factor, weights, lower=1, trans_a=1)
        offset = -((mean + self.shift)[:, None] * weights).sum(axis=0)
        return KernelFunction(self.sigma, self.basis.pivots, coefficients, offset)

    def _factorise(self) -> None:
        limit = MAX_EXACT_ROWS if self.whole else MAX_RANK
        self._factors = Factorisation(self.points[self.sample], self.sigma, limit)
        self._extend()
        if not self.whole:
            if len(self.shift) == limit:
                self._refuse()
            self.residual = np.zeros(len(self.points))
            del self._factors, self._features  # only the basis is needed, and these are large

    def _extend(self) -> None:
        self._factors.extend(self.tolerance)
        self.basis = self._factors.basis()
        self._features = self._factors.features
        self.residual = self._factors.residual
        self.shift = centre(self._features)

    def _refuse(self) -> None:
        raise ValueError(
            f"sigma={self.sigma:g} is too narrow for {len(self.points):,} rows of {self.name}: an "
            f"accurate answer needs more than {MAX_RANK:,} basis functions. Widen sigma, use fewer "
            f"columns, or take at most {MAX_EXACT_ROWS:,} rows, which any sigma can fit."
        )


def _sample(points: Array, sigma: float) -> Any:
    """Return rows drawn at random, and one from each of the emptiest cells of a fine grid.

    Chance alone would miss the thin edges of the data, and mending that costs a second pass.
    """
    rng = np.random.default_rng(0)  # an even stride could fall in step with a period in the data
    with np.errstate(all="ignore"):
        cells = np.floor((points - points[0]) * (8 / sigma)) * rng.random(points.shape[1])
    _, rows, counts = np.unique(cells.sum(axis=1), return_index=True, return_counts=True)
    rare = rows[np.argsort(counts, kind="stable")[: MAX_EXACT_ROWS // 2]]
    return np.union1d(rare, rng.choice(len(points), MAX_EXACT_ROWS - len(rare), replace=False))


def moments_of(
    x: Side, y: Side, rows: slice | None = None, precision: type = np.float64
) -> Moments:
    """Sum the features' cross-products over a run of rows, block by block."""
    start, stop, _ = (rows or slice(None)).indices(len(x.points))
    if x.whole:
        blocks = [slice(0, stop - start)]
    else:
        blocks = row_blocks(stop - start, len(x.basis.pivots) + len(y.basis.pivots))
    shifted = (slice(start + block.start, min(stop, start + block.stop)) for block in blocks)
    parts = (Moments.of(x.features(block), y.features(block), precision) for block in shifted)
    return sum(parts, next(parts))


def solve_quickly(x: Side, y: Side, kappa: float, components: int) -> tuple[Moments, Solution]:
    """Solve to tolerance, multiplying in single precision if the variates then bear that out.

    It halves the largest cost, and usually moves ρ by 1e-7. The moments are good for no other κ.
    """
    n, rank = len(x.points), len(x.shift) + len(y.shift)
    # Rounding must stay far below κ; that of separate blocks of rows adds in quadrature.
    resolved = math.sqrt(n * min(n, 2000)) <= 1e6 * kappa
    # Small jobs gain nothing, and later components often drift.
    if resolved and rank > 128 and n * rank**2 > 1e8 and components == 1:
        with suppress(LinAlgError):
            moments, rough = solve_to_tolerance(x, y, kappa, components, np.float32)
            solution = _remeasured(rough, x, y, kappa)
            if abs(solution.rho[0] - rough.rho[0]) <= _ROUNDING_BUDGET:
                return moments, solution
    return solve_to_tolerance(x, y, kappa, components)


def _remeasured(solution: Solution, x: Side, y: Side, kappa: float) -> Solution:
    """Return the same pair of functions, scaled and scored on the rows in double precision."""
    w, z = solution.weights
    u, v = x.project(w, _ALL), y.project(z, _ALL)
    spread_u, spread_v = u.std() or np.inf, v.std() or np.inf
    r, w, z = correlation(u, v), w / spread_u, z / spread_v
    penalty_w, penalty_z = (kappa * (a * a).sum() / len(u) for a in (w, z))
    rho = r / np.sqrt((1 + penalty_w) * (1 + penalty_z))
    return replace(solution, rho=rho, correlation=r, weights=(w, z))


def solve_to_tolerance(
    x: Side, y: Side, kappa: float, components: int = 1, precision: type = np.float64
) -> tuple[Moments, Solution]:
    """Refine both sides until their estimated errors in every ρ are within budget."""
    moments = moments_of(x, y, precision=precision)
    while True:
        solution = solve(moments, kappa, components)
        excess = [
            0.0 if side.exact else _error(side, solution, index, kappa) / _ERROR_BUDGET
            for index, side in enumerate((x, y))
        ]
        if sum(excess) <= 1:
            return moments, solution
        for side, share in zip((x, y), excess, strict=True):
            if share > 0.5:
                side.refine(min(8 * share, 1e4))
        if x.whole:
            moments = moments.widened(x.features(_ALL), y.features(_ALL))
        else:
            moments = moments_of(x, y, precision=precision)


def _error(side: Side, solution: Solution, index: int, kappa: float) -> float:
    """Estimate how much ρ would still grow if this side's kernel were exact.

    Features enter in pivot order, so the last ones show what a degree of freedom is worth at the
    margin; the residual holds at most ``trace / κ`` more of them.
    """
    left_over = side.residual.sum() / kappa
    diagonal = np.diag(solution.roots[index])
    if len(diagonal) < 16 + 2 * len(solution.rho):
        # Too few features to extrapolate from, and more are cheap: ρ² grows by `left_over` at most.
        return float(left_over / max(solution.rho[-1], 1e-3))
    tail = slice(-max(8, len(diagonal) // 5), None)
    freedom = np.maximum(1 - kappa / diagonal[tail] ** 2, 1e-16).sum()
    gain = solution.rho / 2 * (solution.directions[index][tail] ** 2).sum(axis=0)
    return float(gain.max() / freedom * left_over)
