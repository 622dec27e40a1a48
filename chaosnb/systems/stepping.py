"""Compile a system's rule into loops that advance many states at once.

Batches are laid out ``(variables, members)`` so that the innermost loop vectorises. The rule is
inlined here and nowhere else: every other kernel takes these loops as function pointers, and so
is compiled once for all systems.
"""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.cpython.unsafe import tuple as tuples
from numba.extending import overload

from chaosnb.core.compile import BLOCK, COST, MATRIX, cached, kernel

from .rules import advice, is_built_in, registered, snapshot

#: ``advance(states (d, m), params (p, m), stride, kicks (steps or 0, d), out (n, d, m))``
#: takes ``n * stride`` steps in place and records every `stride`-th state.
ADVANCE = types.void(MATRIX, MATRIX, types.int64, MATRIX, BLOCK)

tuple_setitem: Any = tuples.tuple_setitem


@registered
def _column(template: Any, batch: Any, first_row: int, member: int) -> Any:
    """Read one member's values as a tuple, which stays in registers."""
    for i in range(len(template)):
        template = tuple_setitem(template, i, batch[first_row + i, member])
    return template


@registered
def _moved(state: Any, slope: Any, time: float) -> Any:
    for i in range(len(state)):
        state = tuple_setitem(state, i, state[i] + time * slope[i])
    return state


def _as_state(values: Any) -> Any:
    """Convert a rule's return value to a tuple of floats, in compiled code."""


@overload(_as_state)
def _as_state_for(values):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    # Numba demands that these signatures match letter for letter, annotations included.
    if isinstance(values, types.Number | types.Boolean):
        return lambda values: (np.float64(values),)
    if isinstance(values, types.BaseTuple) and len(values) == 1:
        return lambda values: (np.float64(values[0]),)
    if isinstance(values, types.BaseTuple):
        return lambda values: (np.float64(values[0]),) + _as_state(values[1:])  # noqa: RUF005
    return lambda values: values  # a list or an array is read by index


def _evaluate(rule: Any, state: Any, params: Any) -> Any:
    """Call the rule with a float in one dimension and a tuple in more, in compiled code."""


@overload(_evaluate, jit_options={"forceinline": True})
def _evaluate_for(rule, state, params):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    # `params` ends with a spare entry, because numba cannot index an empty tuple.
    if len(state) == 1:
        return lambda rule, state, params: _as_state(rule(state[0], *params[:-1]))
    return lambda rule, state, params: _as_state(rule(state, *params[:-1]))


@registered
def _step(rule: Any, state: Any, params: Any, dt: float, substeps: int) -> Any:
    """Apply a map once, or integrate a flow over `dt` by classical Runge-Kutta."""
    if substeps == 0:
        image = _evaluate(rule, state, params)
        for i in range(len(state)):
            state = tuple_setitem(state, i, image[i])
        return state
    h = dt / substeps
    for _ in range(substeps):
        k1 = _evaluate(rule, state, params)
        k2 = _evaluate(rule, _moved(state, k1, h / 2), params)
        k3 = _evaluate(rule, _moved(state, k2, h / 2), params)
        k4 = _evaluate(rule, _moved(state, k3, h), params)
        state = _moved(_moved(_moved(_moved(state, k1, h / 6), k2, h / 3), k3, h / 3), k4, h / 6)
    return state


@registered
def _parameters(template: Any, batch: Any, first_row: int, member: int) -> Any:
    for i in range(len(template) - 1):
        template = tuple_setitem(template, i, batch[first_row + i, member])
    return template


def _advance_loop(rule: Any, d: int, p: int, dt: float, substeps: int) -> Callable[..., None]:
    blank_state, blank_params = (0.0,) * d, (0.0,) * (p + 1)

    def advance(states: Any, params: Any, stride: int, kicks: Any, out: Any) -> None:
        members = states.shape[1]
        for t in range(len(out)):
            for step in range(t * stride, (t + 1) * stride):
                for j in range(members):
                    state = _column(blank_state, states, 0, j)
                    state = _step(
                        rule, state, _parameters(blank_params, params, 0, j), dt, substeps
                    )
                    for i in range(d):
                        states[i, j] = state[i]
                if len(kicks):
                    for i in range(d):
                        for j in range(members):
                            states[i, j] += kicks[step, i]
            for i in range(d):
                for j in range(members):
                    out[t, i, j] = states[i, j]

    return advance


def _misfit_loop(rule: Any, d: int, p: int, dt: float, substeps: int) -> Callable[..., None]:
    blank_state, blank_params = (0.0,) * d, (0.0,) * (p + 1)
    # A simple map is quicker than the trip to memory, so it takes several steps for each trip.
    burst = 3 if d == 1 and substeps == 0 else 1
    blank_seen, blank_masks = (0.0,) * (burst * d), (0,) * (burst * d)

    def misfit(unknowns: Any, data: Any, states: Any, out: Any) -> None:
        members, n = len(out), len(data)
        for j in range(members):
            out[j] = 0.0
            for i in range(d):
                states[i, j] = unknowns[i, j]
        for t in range(0, n, burst):
            # A mask of bits blanks what was not measured; a test in the loop below would branch.
            seen, masks = blank_seen, blank_masks
            for step in range(burst):
                for i in range(d):
                    value = data[min(t + step, n - 1), i]
                    measured = np.int64((value == value) & (t + step < n))
                    seen = tuple_setitem(seen, step * d + i, value)
                    masks = tuple_setitem(masks, step * d + i, -measured)
            for j in range(members):
                state = _column(blank_state, states, 0, j)
                params, total = _parameters(blank_params, unknowns, d, j), out[j]
                for step in range(burst):
                    state = _step(rule, state, params, dt, substeps)
                    for i in range(d):
                        gap = np.float64(seen[step * d + i] - state[i]).view(np.int64)
                        total += np.int64(gap & masks[step * d + i]).view(np.float64) ** 2
                for i in range(d):
                    states[i, j] = state[i]
                out[j] = total

    return misfit


@kernel(types.FunctionType(ADVANCE), *ADVANCE.args)
def call(advance: Any, states: Any, params: Any, stride: int, kicks: Any, out: Any) -> None:
    """Run an `ADVANCE` loop from Python."""
    advance(states, params, stride, kicks, out)


_LOOPS = {"advance": (_advance_loop, ADVANCE), "misfit": (_misfit_loop, COST)}


_COMPILED: dict[tuple, Any] = {}


def compile_loop(name: str, rule: Any, *shape: Any) -> Any:
    """Return the ``"advance"`` or ``"misfit"`` loop for a rule, as a C callback.

    `shape` is the dimension, the number of parameters, the time step and its substeps.
    """
    factory, signature = _LOOPS[name]
    if is_built_in(rule):
        loop = factory(registered(rule), *shape)
        # A cache file of its own for each rule, renewed when the catalog's text changes.
        digest = hashlib.sha256(Path(rule.__code__.co_filename).read_bytes()).hexdigest()[:12]
        loop.__qualname__ = f"{name}{rule.__name__}_{digest}"
        return _typed(cached(numba.cfunc, signature, loop, error_model="numpy"), signature)
    try:
        # Keyed by content, a rule compiles once however often it is passed, or sent to a worker.
        key = name, shape, cloudpickle.dumps(rule)
        if key not in _COMPILED:
            loop = factory(registered(snapshot(rule)), *shape)
            _COMPILED[key] = _typed(numba.cfunc(signature, error_model="numpy")(loop), signature)
    except (NumbaError, UnsupportedBytecodeError, TypeError, pickle.PicklingError) as error:
        raise TypeError(advice(rule, error)) from None
    return _COMPILED[key]


def _typed(loop: Any, signature: Any) -> Any:
    """Spare numba from working out the loop's type again each time that a kernel is given it."""
    loop._numba_type_ = types.FunctionType(signature)
    return loop
