"""The swarm's flight: the four steps of Sheludko (2024), compiled."""

from typing import Any

import numpy as np
from numba import types

from chaosnb.core.checks import Array
from chaosnb.core.compile import BLOCK, COST, MATRIX, VECTOR, helper, kernel

# Rows of the swarm's state and of its costs.
_POSITION, _VELOCITY, _OWN_BEST, _SCRATCH = range(4)
_LATEST, _LOWEST = range(2)

#: The numbers in the widest vector register, and in a line of the cache.
_LANES = 8

# A flight allocates nothing, so it need not count references to its many views.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False}


def empty_swarm(dims: int, particles: int) -> tuple[Array, Array]:
    """Return the state and the costs of a swarm at rest, which has met no finite cost.

    Each row starts on a cache line, and spare particles fill its last vector. They are scored
    with the rest, which is quicker than scoring a remainder one by one, and otherwise ignored.
    """
    width = particles + -particles % _LANES
    size = (2 + 4 * dims) * width
    memory = np.zeros(size + _LANES)
    start = -memory.ctypes.data // 8 % _LANES
    rows = memory[start : start + size].reshape(-1, width)
    rows[_LOWEST] = np.inf
    return rows[2:].reshape(4, dims, width), rows[:2]


@kernel(
    types.FunctionType(COST),
    *(MATRIX, MATRIX, VECTOR, MATRIX, BLOCK, types.int64, BLOCK, MATRIX, MATRIX, BLOCK),
    **_NO_ALLOCATION,
)
def fly(
    cost: Any,
    data: Array,
    box: Array,
    controls: Array,
    shares: Array,
    draws: Array,
    first: int,
    swarm: Array,
    costs: Array,
    log: Array,
    trail: Array,
) -> int:
    """Fly until `draws` run out, or no cost is finite, and return the number of rounds done.

    It runs compiled, or as Python for a Python cost. Given any `shares`, the swarm is first
    scattered that far across the box, and scored where it stands. `controls` are c1, c2, the first
    inertia and its fall in a round. A row of `log` is the best cost, its position and the centre.
    """
    points, scratch, latest = swarm[_POSITION], swarm[_SCRATCH], costs[_LATEST]
    moving = first + (len(shares) > 0)
    for j in range(first, moving + len(draws)):
        if j < moving:
            _scatter(points, box, shares)
        else:
            _move(swarm, log[j - 1, 1:], box, controls, j, draws[j - moving])
        cost(points, data, scratch, latest)
        _remember(swarm, costs, draws.shape[2], log, j)
        if len(trail):
            _copy(points, trail[j])
        if log[j, 0] == np.inf:
            break
    return j + 1


@helper(**_NO_ALLOCATION)
def _scatter(points: Array, box: Array, shares: Array) -> None:
    particles = shares.shape[1]
    for k in range(len(points)):
        low, high = box[k, 0], box[k, 1]
        for i in range(points.shape[1]):
            points[k, i] = low + (high - low) * shares[k, min(i, particles - 1)]


@helper(**_NO_ALLOCATION)
def _move(swarm: Array, leader: Array, box: Array, controls: Array, j: int, draws: Array) -> None:
    """Take steps 1 and 2: new velocities, then new positions."""
    c1, c2, weight = controls[0], controls[1], controls[2] - controls[3] * j
    for k in range(swarm.shape[1]):
        position, velocity, own_best = swarm[_POSITION, k], swarm[_VELOCITY, k], swarm[_OWN_BEST, k]
        low, high, best = box[k, 0], box[k, 1], leader[k]
        for i in range(draws.shape[1]):
            velocity[i] = (
                weight * velocity[i]
                + c1 * draws[0, i] * (own_best[i] - position[i])
                + c2 * draws[1, i] * (best - position[i])
            )
            moved = position[i] + velocity[i]
            moved = moved if moved > low else low
            position[i] = moved if moved < high else high


# Only the sum for the centre can be reordered here, and that lets its loop vectorise.
@helper(fastmath={"reassoc"}, **_NO_ALLOCATION)
def _remember(swarm: Array, costs: Array, particles: int, log: Array, j: int) -> None:
    """Take steps 3 and 4: each particle's best, then the swarm's, which goes in the log."""
    dims, entry = swarm.shape[1], log[j]
    latest, lowest = costs[_LATEST], costs[_LOWEST]
    best, challengers = log[j - 1, 0] if j else np.inf, 0
    for i in range(particles):
        latest[i] = value = latest[i] if abs(latest[i]) < np.inf else np.inf
        challengers += value <= best
    for k in range(dims):
        position, own_best, total = swarm[_POSITION, k], swarm[_OWN_BEST, k], 0.0
        for i in range(particles):
            # A particle that has met no finite cost has nowhere to be pulled back to.
            improved = (latest[i] < lowest[i]) | (lowest[i] == np.inf)
            new, old = position[i], own_best[i]  # reading both first lets the loop vectorise
            own_best[i] = new if improved else old
            total += new
        entry[1 + dims + k] = total / particles
    for i in range(particles):
        lowest[i] = min(latest[i], lowest[i])
    if not challengers:
        for k in range(1 + dims):
            entry[k] = log[j - 1, k]
        return
    leader, best = 0, np.inf
    for i in range(particles):
        if lowest[i] < best:
            leader, best = i, lowest[i]
    entry[0] = best
    for k in range(dims):
        entry[1 + k] = swarm[_OWN_BEST, k, leader]


@helper(**_NO_ALLOCATION)
def _copy(source: Array, target: Array) -> None:
    for k in range(target.shape[0]):
        for i in range(target.shape[1]):
            target[k, i] = source[k, i]
