"""Solve kernel CCA on low-rank features, raising the rank until ρ is right to 1e-5."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError

from chaosnb.core.checks import Array

from .canonical import Moments, Solution, correlation, solve
from .low_rank import Side, moments_of

#: The estimated error in ρ allowed to both sides together. The promise is 1e-5.
_ERROR_BUDGET = 7e-6
_ROUNDING_BUDGET = 1e-6
#: A measured gain is a little low, since it sees only part of what the features miss.
_MARGIN = 1.25
#: The most values of the variates that are held at once, to measure their error.
_MEASURED_VALUES = 2**22
_ALL = slice(None)


def solve_quickly(x: Side, y: Side, kappa: float, components: int) -> tuple[Moments, Solution]:
    """Solve to tolerance, multiplying in single precision if the variates then bear that out.

    It halves the largest cost, and usually moves ρ by 1e-7. The moments are good for no other κ.
    """
    n, rank = len(x.points), x.rank + y.rank
    # Rounding must stay far below κ; that of separate blocks of rows adds in quadrature.
    resolved = math.sqrt(n * min(n, 2000)) <= 1e6 * kappa
    # Small jobs gain nothing, and later components often drift.
    if resolved and rank > 128 and n * rank**2 > 1e8 and components == 1:
        with suppress(LinAlgError):
            return solve_to_tolerance(x, y, kappa, components, np.float32)
    return solve_to_tolerance(x, y, kappa, components)


def solve_to_tolerance(
    x: Side, y: Side, kappa: float, components: int = 1, precision: type = np.float64
) -> tuple[Moments, Solution]:
    """Refine both sides until their estimated errors in every ρ are within budget."""
    moments = moments_of(x, y, precision=precision)
    measured = max(1, _MEASURED_VALUES // moments.n)
    while True:
        solution = solve(moments, kappa, components)
        variates = [
            side.project(weights[:, :measured], _ALL)
            for side, weights in zip((x, y), solution.weights, strict=True)
        ]
        errors = _errors((x, y), solution, variates, kappa)
        if precision is not np.float64:
            solution = _rescored(solution, variates, kappa)
        if sum(errors) <= _ERROR_BUDGET:
            return moments, solution
        for side, error in zip((x, y), errors, strict=True):
            if error > _ERROR_BUDGET / 2:
                side.refine(min(8 * error / _ERROR_BUDGET, 1e4))
        if x.whole:
            moments = moments.widened(x.features(_ALL), y.features(_ALL))
        else:
            moments = moments_of(x, y, precision=precision)


def _rescored(solution: Solution, variates: list[Array], kappa: float) -> Solution:
    """Return the same pair of functions, scaled and scored on the rows in double precision."""
    u, v = variates
    w, z = solution.weights[0] / (u.std() or np.inf), solution.weights[1] / (v.std() or np.inf)
    r = correlation(u, v)
    penalty_w, penalty_z = (kappa * (a * a).sum() / len(u) for a in (w, z))
    rho = r / np.sqrt((1 + penalty_w) * (1 + penalty_z))
    if not abs(rho[0] - solution.rho[0]) <= _ROUNDING_BUDGET:
        raise LinAlgError("Rounding error has moved ρ.")
    return replace(solution, rho=rho, correlation=r, weights=(w, z))


def _errors(
    sides: tuple[Side, Side], solution: Solution, variates: list[Array], kappa: float
) -> list[float]:
    """Estimate how much ρ would still grow if each side's kernel were exact.

    To first order, ρ² grows by ``eᵀ E e / κ``, where E is the part of the kernel that is missed,
    and e the part of the other side's variate that is unexplained. Measuring that finds detail
    just finer than the features. It sees only the largest parts of E, so a flat spectrum is left
    to extrapolation.
    """
    n, count = variates[0].shape
    rho = solution.rho[:count]
    unit = [
        (values - values.mean(axis=0)) / np.sqrt(n + kappa * (weights[:, :count] ** 2).sum(axis=0))
        for values, weights in zip(variates, solution.weights, strict=True)
    ]
    errors = [0.0, 0.0]
    for index, side in enumerate(sides):
        if not side.exact:
            gain = side.missed(unit[1 - index] - rho * unit[index]) / kappa
            measured = float((np.sqrt(rho**2 + gain) - rho).max())
            errors[index] = max(_MARGIN * measured, _extrapolated(side, solution, index, kappa))
    return errors


def _extrapolated(side: Side, solution: Solution, index: int, kappa: float) -> float:
    """Return what ρ would gain if the missing features were worth as much as the last ones.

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
