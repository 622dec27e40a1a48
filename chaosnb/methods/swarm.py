"""Particle swarm optimization, in the four steps of Sheludko (2024)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaosnb.core.checks import (
    Array,
    Seed,
    as_array,
    as_count,
    as_flag,
    as_generator,
    as_number,
    check_size,
    check_work,
)
from chaosnb.core.result import Result

from . import flight

#: The paper's Table 1: c1, c2, and the first and last inertia.
_COMBINATIONS = {
    1: (2.0, 2.0, (0.8, 0.4)),
    2: (0.5, 0.5, (1.0, 0.9)),
    3: (0.2, 0.2, (1.0, 0.9)),
    4: (0.05, 0.05, (1.0, 0.96)),
}


@dataclass(frozen=True, repr=False, eq=False)
class SwarmResult(Result):
    """The best point that a swarm found, and how it got there.

    Row 0 of each record is the first swarm, and row j the swarm after iteration j.

    Attributes
    ----------
    x : ndarray of shape (dims,)
        The best position.
    fun : float
        Its cost.
    history : ndarray of shape (iterations + 1,)
        The best cost so far.
    path : ndarray of shape (iterations + 1, dims)
        The best position so far.
    centre : ndarray of shape (iterations + 1, dims)
        The mean position of the particles.
    positions : ndarray of shape (iterations + 1, particles, dims), or None
        Every particle's position, if ``record=True``.
    """

    x: Array
    fun: float
    history: Array
    path: Array
    centre: Array
    positions: Array | None

    def _facts(self) -> dict[str, str]:
        return {
            "best position": np.array2string(self.x, precision=6, separator=", ", threshold=8),
            "best cost": f"{self.fun:.6g}",
            "found at iteration": f"{np.argmin(self.history)} of {len(self.history) - 1}",
        }


@dataclass(frozen=True)
class CompiledCost:
    """A cost of type `COST` and its data, which let the whole flight run in compiled code."""

    function: Any
    data: Array


def pso(
    cost: Callable[[Array], Any] | CompiledCost,
    bounds: Any,
    *,
    particles: int = 100,
    iterations: int = 200,
    combination: int = 1,
    c1: float | None = None,
    c2: float | None = None,
    inertia: float | tuple[float, float] | None = None,
    record: bool = False,
    rng: Seed = None,
) -> SwarmResult:
    """Minimise a function over a box with a particle swarm.

    Parameters
    ----------
    cost : callable
        Takes positions of shape ``(particles, dims)`` and returns one cost for each. A point
        whose cost is NaN or infinite is never the best.
    bounds : sequence of (low, high)
        One pair for each dimension. Equal bounds fix that coordinate.
    particles, iterations : int
        The size of the swarm, and how often it moves.
    combination : {1, 2, 3, 4}
        A column of Table 1 in Sheludko (2024), which sets the three values below.
    c1, c2 : float, optional
        The pull towards a particle's own best point, and towards the swarm's.
    inertia : float or (first, last), optional
        The share of its velocity that a particle keeps, changing linearly over the run.
    record : bool
        Keep every position of every particle.
    rng : int or numpy.random.Generator, optional
        Source of the first positions and the random pulls.

    Returns
    -------
    SwarmResult

    Notes
    -----
    The paper leaves these choices open. Particles start uniformly in the box, at rest. One that
    would leave the box stops on its wall and keeps its velocity. Each particle draws its own two
    numbers r₁ and r₂ in each iteration, and uses them for all coordinates. The whole swarm moves
    before any best is updated, which is what lets the cost be vectorised. Until some cost is
    finite, the particles are scattered afresh.

    Examples
    --------
    >>> import chaosnb as cn
    >>> best = cn.pso(lambda p: ((p - [1, 2]) ** 2).sum(axis=1), [(-5, 5), (-5, 5)], rng=0)
    >>> best.x.round(4)
    array([1., 2.])
    """
    box = _as_bounds(bounds)
    particles = as_count(particles, "particles")
    iterations = as_count(iterations, "iterations", minimum=0)
    controls = _controls(combination, c1, c2, inertia, iterations)
    dims, rounds, record = len(box), iterations + 1, as_flag(record, "record")
    check_size(max(4 * particles, 3 * rounds, record * rounds * particles) * dims, "The swarm")
    check_work(particles * rounds, "particles × iterations")
    generator = as_generator(rng)

    fly: Callable[..., int]
    if isinstance(cost, CompiledCost):
        fly, function, data = flight.fly, cost.function, cost.data
    elif callable(cost):
        fly, function, data = flight.fly.python, _adapted(cost, particles), np.empty((1, 1))
    else:
        raise TypeError(f"cost must be a function, not {type(cost).__name__}.")

    swarm, costs = flight.empty_swarm(dims, particles)
    log = np.empty((rounds, 1 + 2 * dims))
    trail = np.empty((rounds if record else 0, dims, particles))
    # Compiled code cannot be interrupted, so a long flight is made in legs.
    leg = max(1, 2**22 // (particles * max(data.size, 8)))
    done = 0
    while done < rounds:
        scatter = int(done == 0 or log[done - 1, 0] == np.inf)
        shares = generator.random((scatter * dims, particles))
        draws = generator.random((min(leg, rounds - done - scatter), 2, particles))
        done = fly(function, data, box, controls, shares, draws, done, swarm, costs, log, trail)

    if log[-1, 0] == np.inf:
        raise ValueError(
            f"cost was NaN or infinite at all {rounds * particles:,} points tried; check bounds."
        )
    path, centre = log[:, 1 : 1 + dims], log[:, 1 + dims :]
    positions = trail.transpose(0, 2, 1) if record else None
    return SwarmResult(path[-1].copy(), float(log[-1, 0]), log[:, 0], path, centre, positions)


def _as_bounds(bounds: Any) -> Array:
    box = as_array(bounds, "bounds")
    box = box[None] if box.ndim == 1 else box
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise ValueError(f"bounds must be (low, high) pairs, but has shape {box.shape}.")
    check_bounds(box, range(len(box)))
    return box


def check_bounds(box: Array, labels: Iterable[Any]) -> None:
    """Refuse ``(dims, 2)`` limits that are out of order or huge; `labels` name the rows."""
    for label, (low, high) in zip(labels, box.tolist(), strict=True):
        if not -1e300 <= low <= high <= 1e300:
            fault = "reversed: write (low, high)" if low > high else "too large for float64"
            raise ValueError(f"bounds[{label!r}] = {low, high} is {fault}.")


def _controls(combination: Any, c1: Any, c2: Any, inertia: Any, iterations: int) -> Array:
    """Return c1, c2, the first inertia, and how far it falls in each iteration."""
    paper = _COMBINATIONS[as_count(combination, "combination", maximum=len(_COMBINATIONS))]
    c1 = as_number(paper[0] if c1 is None else c1, "c1")
    c2 = as_number(paper[1] if c2 is None else c2, "c2")
    ends = paper[2] if inertia is None else as_array(inertia, "inertia").ravel().tolist()
    if len(ends) not in (1, 2):
        raise ValueError("inertia must be one number, or a pair (first, last).")
    for name, value in (("c1", c1), ("c2", c2), ("inertia", min(ends))):
        if value < 0:
            raise ValueError(f"{name} must not be negative, but is {value}.")
    return np.array([c1, c2, ends[0], (ends[0] - ends[-1]) / max(iterations, 1)])


def _adapted(cost: Callable[[Array], Any], particles: int) -> Callable[..., None]:
    """Give a Python cost the calling convention of a compiled one."""

    def evaluate(points: Array, _data: Array, _scratch: Array, out: Array) -> None:
        points = points[:, :particles]
        values = np.asarray(cost(points.T.copy()))
        if values.shape not in ((particles,), (particles, 1)) or values.dtype.kind not in "biuf":
            raise ValueError(
                f"cost must return one real number for each row of its {points.T.shape} argument, "
                f"but returned {values.dtype} of shape {values.shape}. Sum with axis=1."
            )
        out[:particles] = values.ravel()

    return evaluate
