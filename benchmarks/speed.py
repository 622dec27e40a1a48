"""Time the public API beside its peers, under default settings, on every core."""

import functools
import itertools
import subprocess
import sys
import textwrap
import time
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import chaosnb as cn

from .synchrony import cross_map_p_value, noisy

_TURNS = 5


def race(*works: Callable[[], Any], budget: float = 3.0) -> list[float]:
    """Return each contender's median time over warm calls, about `budget` seconds of them.

    They take turns, so that a busy spell on the machine falls on all alike.
    """
    first = [_timed(work) for work in works]
    # A call of 20 seconds is too long for warming up to matter, or to repeat.
    times = [[took] if took > 20 else [] for took in first]
    for _ in range(_TURNS if max(first) < 5 else 2):
        for work, record, took in zip(works, times, first, strict=True):
            if took <= 20:
                time.sleep(0.2)  # idle BLAS threads spin for a while, and would slow the next one
                ends = time.perf_counter() + budget / _TURNS
                while time.perf_counter() < ends:
                    record.append(_timed(work))
    return [float(np.median(record)) for record in times]


def seconds(work: Callable[[], Any], budget: float = 1.0) -> float:
    """Return the median time of warm calls."""
    return race(work, budget=budget)[0]


def _timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(job: str, ours: float, peer: float | None = None, note: str = "") -> None:
    """Print one row of the table."""

    def shown(value: float) -> str:
        return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"

    against = f"{shown(peer)} | {peer / ours:.3g}×" if peer else " | "
    print(f"| {job} | {shown(ours)} | {against} | {note} |", flush=True)


def in_new_process(code: str) -> tuple[float, str]:
    """Return the wall time and the output of a script."""
    started = time.perf_counter()
    command = [sys.executable, "-c", "import chaosnb as cn, numpy as np\n" + textwrap.dedent(code)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - started, output.strip()


def _zoo_kcca(x: np.ndarray, y: np.ndarray, sigma: float, kappa: float) -> Any:
    from cca_zoo.nonparametric import KCCA

    settings = {"gamma": 1 / (2 * sigma**2), "shrinkage": kappa / (kappa + len(x) - 1)}
    return KCCA(kernel="rbf", **settings).fit([x, y])


def _ridge_rho(variates: Any, penalties: Any, kappa: float) -> float:
    """Return the paper's eigenvalue from variates and the squared norms of their functions."""
    u, v = (w[:, 0] - w[:, 0].mean() for w in variates)
    return abs(u @ v) / np.sqrt((u @ u + kappa * penalties[0]) * (v @ v + kappa * penalties[1]))


def kernel_cca() -> None:
    """Time kernel CCA at the paper's size, and where the rank is near N."""
    orbits = {gamma: cn.driven_baker(2000, gamma=gamma, rng=41) for gamma in (0.2, 0.4, 0.7, 0.9)}
    x, y = orbits[0.7]
    wide = np.random.default_rng(41).standard_normal((2, 2000, 10))
    for job, pair, sigma in (
        *((f"Kernel CCA, the paper's γ = {gamma}", pair, 0.1) for gamma, pair in orbits.items()),
        ("The same on independent orbits", (x, cn.driven_baker(2000, gamma=0.7, rng=40)[1]), 0.1),
        ("The same at γ = 0.95", cn.driven_baker(2000, gamma=0.95, rng=41), 0.1),
        ("Kernel CCA, σ = 0.005", (x, y), 0.005),
        ("Kernel CCA, ten dimensions, σ = 1", (wide[0], wide[0] + wide[1]), 1.0),
    ):
        model = cn.KernelCCA(sigma, 0.1)
        peer = functools.partial(_zoo_kcca, *pair, sigma, 0.1)
        ours, theirs = race(functools.partial(model.fit, *pair), peer)
        variates = (zoo := peer()).transform(list(pair))
        norms = [a[:, 0] @ u[:, 0] for a, u in zip(zoo.weights_, variates, strict=True)]
        gap = abs(model.rho_ - _ridge_rho(variates, norms, 0.1))
        report(job, ours, theirs, f"cca-zoo; ρ differs by {gap:.0e}; ranks {model.rank_}")


def long_kernel_cca() -> None:
    """Time kernel CCA on long recordings, of a smoother and a rougher response."""
    for gamma in (0.7, 0.9):
        _long_kernel_cca(gamma)


def _long_kernel_cca(gamma: float) -> None:
    from cca_zoo.linear import MCCA
    from sklearn.kernel_approximation import Nystroem

    x, y = cn.driven_baker(100_000, gamma=gamma, rng=42)
    found = {}

    def peer() -> None:
        views = [
            Nystroem(gamma=50, n_components=300, random_state=0).fit_transform(s) for s in (x, y)
        ]
        found.update(views=views, model=MCCA(shrinkage=0.1 / (0.1 + len(x) - 1)).fit(views))

    model = cn.KernelCCA()
    ours, theirs = race(lambda: model.fit(x, y), peer)
    norms = [w[:, 0] @ w[:, 0] for w in found["model"].weights_]
    shortfall = model.rho_ - _ridge_rho(found["model"].transform(found["views"]), norms, 0.1)
    # A low-rank kernel can only lower ρ, so the higher answer is the more accurate.
    job = f"Kernel CCA, γ = {gamma}, N = "
    report(job + "10⁵", ours, theirs, f"Nystroem, MCCA; its ρ is {shortfall:.0e} lower")
    _, output = in_new_process(f"""
        import time
        x, y = cn.driven_baker(10**6, gamma={gamma}, rng=42)
        cn.KernelCCA().fit(x[:500], y[:500])
        started = time.perf_counter()
        cn.KernelCCA().fit(x, y)
        peak = [line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line]
        print(time.perf_counter() - started, *peak)
    """)
    took, kibibytes = map(float, output.split())
    report(job + "10⁶", took, note=f"{kibibytes / 1024:.0f} MiB for the whole process")


def cross_validation() -> None:
    """Time twelve widths, six regularisations and five folds."""
    x, y = cn.driven_baker(1000, gamma=0.6, rng=43)
    sigmas, kappas = np.geomspace(0.01, 1, 12), np.geomspace(1e-3, 100, 6)

    def peer(train: np.ndarray, test: np.ndarray) -> None:
        for sigma, kappa in itertools.product(sigmas, kappas):
            u, v = _zoo_kcca(x[train], y[train], sigma, kappa).transform([x[test], y[test]])
            np.corrcoef(u[:, 0], v[:, 0])

    # The peer takes minutes, so the contenders take turns at each of its folds.
    work, ours, theirs = functools.partial(cn.cross_validate, x, y, sigmas, kappas), [], 0.0
    work()
    for fold in cn.blocked_folds(1000, 5, gap=4):
        theirs += _timed(functools.partial(peer, *fold))
        time.sleep(0.2)
        ours += [_timed(work) for _ in range(3)]
    job = "Cross-validation, 12 σ × 6 κ × 5 folds"
    report(job, float(np.median(ours)), theirs, "cca-zoo over the grid")


@numba.njit
def _paper_cost(points: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, lam, total = points[::2].copy(), points[1::2].copy(), np.zeros(len(points) // 2)
    for value in y:
        for i in range(len(x)):
            x[i] = lam[i] * x[i] * (1 - x[i])
            total[i] += (value - x[i]) ** 2
    return total


def _own_logistic(x: float, lam: float) -> float:
    return lam * x * (1 - x)


def swarm() -> None:
    """Time the paper's swarm run, with a built-in map and with a user's."""
    import pygmo

    y = cn.logistic(30, x0=0.3) + np.random.default_rng(44).normal(0, 0.05, 30)

    class Problem:
        def fitness(self, points: np.ndarray) -> np.ndarray:
            return _paper_cost(points, y)

        batch_fitness = fitness

        def get_bounds(self) -> tuple:
            return [0, 3.5], [0.5, 4]

    seeds = itertools.count()  # the processor would learn the branches of one run repeated

    def peer() -> None:
        flight = pygmo.pso_gen(gen=200, neighb_type=1, seed=(seed := next(seeds)))
        flight.set_bfe(pygmo.bfe())
        pygmo.algorithm(flight).evolve(pygmo.population(Problem(), 100, b=pygmo.bfe(), seed=seed))

    def fit(system: cn.Map) -> Callable[[], Any]:
        bounds = {"x0": (0, 0.5), "lam": (3.5, 4)}
        return lambda: cn.fit_map(system, y, bounds, method="pso", rng=next(seeds))

    built_in, own, theirs = race(fit(cn.logistic), fit(cn.Map(_own_logistic)), peer)
    report("The paper's swarm run", built_in, theirs, "pygmo, with a batch numba cost")
    report("The same with a user's map", own, built_in, "the built-in map")


def sweeps() -> None:
    """Time a bifurcation diagram and a Lyapunov sweep."""
    from pynamicalsys import DiscreteDynamicalSystem

    values, peer = np.linspace(2.8, 4, 1000), DiscreteDynamicalSystem(model="logistic map")

    def diagram(system: cn.Map) -> Callable[[], Any]:
        return lambda: cn.bifurcation(system, "lam", values, n=1000, transient=1000)

    built_in, own, theirs = race(
        diagram(cn.logistic),
        diagram(cn.Map(_own_logistic)),
        lambda: peer.bifurcation_diagram([0.3], 0, values, 2000, transient_time=1000),
    )
    report("Bifurcation, 1000 × (1000 + 1000)", built_in, theirs, "pynamicalsys")
    report("The same with a user's map", own, built_in, "the built-in map")
    times = race(
        lambda: cn.lyapunov(cn.logistic, "lam", values, n=2000, transient=0),
        lambda: [peer.lyapunov([0.3], 2000, parameters=[lam]) for lam in values],
    )
    report("Lyapunov sweep, 1000 × 2000", *times, "pynamicalsys")


def synchrony() -> None:
    """Time `detect_synchrony` on a dependent pair, its slowest verdict."""
    rng = np.random.default_rng(45)
    for n in (300, 3000, 30_000, 100_000):
        x, y = (noisy(s[:, 0], 0.1, rng) for s in cn.coupled_henon(n, coupling=0.35, rng=rng))
        ours = seconds(functools.partial(cn.detect_synchrony, x, y))
        if n > 3000:
            report(f"detect_synchrony, N = {n:,}", ours)
            continue
        count = len(cn.detect_synchrony(x, y).null)
        theirs = seconds(functools.partial(cross_map_p_value, x, y, 4, count, rng))
        report(f"detect_synchrony, N = {n:,}", ours, theirs, f"pyEDM one way, {count} surrogates")


def other_functions() -> None:
    """Time every other public function, on a small and a large input."""
    import io

    rng = np.random.default_rng(46)
    for n in (1000, 100_000):
        x, y = (noisy(s[:, 0], 0.1, rng) for s in cn.coupled_henon(n, coupling=0.35, rng=rng))
        text = ("a,b\n" + "\n".join(f"{u:.5f},{v:.5f}" for u, v in zip(x, y, strict=True))).encode()
        call = functools.partial
        jobs = {
            "Orbit of a flow": call(cn.rossler_lorenz, n, rng=0),
            "Lyapunov spectrum of a flow": call(cn.lyapunov, cn.lorenz, n=n),
            "auxiliary_test": call(cn.auxiliary_test, cn.coupled_henon, n, rng=0),
            "read_series": lambda text=text: cn.read_series(io.BytesIO(text)),
            "scan_lags": call(cn.scan_lags, x, y),
            "track_synchrony": call(cn.track_synchrony, x, y),
            "track_synchrony, n_jobs=2": call(cn.track_synchrony, x, y, n_jobs=2),
            "phase_locking": call(cn.phase_locking, x, y),
            "cross_map": call(cn.cross_map, y, x, 3),
            "false_neighbours": call(cn.false_neighbours, x, y, 3),
            "surrogate_test of pearson": call(cn.surrogate_test, cn.pearson, x, y, rng=0),
        }
        for job, work in jobs.items():
            report(f"{job}, N = {n:,}", seconds(work, 0.5))


def fits() -> None:
    """Time the default fit, as the series grows, and shooting."""
    rng = np.random.default_rng(47)
    for method, n in (("shooting", 30), *(("likelihood", n) for n in (100, 1000, 10_000))):
        y = cn.logistic(n, lam=3.8, rng=rng) + rng.normal(0, 0.05, n)
        work = functools.partial(
            cn.fit_map, cn.logistic, y, {"lam": (3.5, 4)}, method=method, rng=0
        )
        report(f"fit_map by {method}, N = {n:,}", seconds(work))


def first_results() -> None:
    """Start Python, import and compute, once the disk cache is filled."""
    data = "y = cn.logistic(100, rng=0) + np.random.default_rng(0).normal(0, 0.05, 100)\n"
    for job, code in {
        "KernelCCA": "cn.KernelCCA().fit(*cn.driven_baker(2000, rng=0))",
        "detect_synchrony": "cn.detect_synchrony(*cn.coupled_henon(300, rng=0))",
        "fit_map": data + "cn.fit_map(cn.logistic, y, {'lam': (3.5, 4)}, rng=0)",
        "bifurcation": "cn.bifurcation(cn.logistic, 'lam', np.linspace(3, 4, 1000))",
    }.items():
        report(
            f"New process to first {job}", np.median([in_new_process(code)[0] for _ in range(3)])
        )


JOBS = (
    *(kernel_cca, long_kernel_cca, cross_validation, swarm, sweeps, synchrony),
    *(fits, other_functions, first_results),
)
warnings.filterwarnings("ignore", module="cca_zoo|pyEDM|sklearn")
