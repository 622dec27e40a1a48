"""Kernel CCA's error in ρ against full Gram matrices, on random problems of many kinds."""

import numpy as np

import chaosnb as cn
from tests.reference import dense_kernel_cca

PROBLEMS = 3000


def _signals(n: int, sigma: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    match rng.integers(6):
        case 0:
            return cn.driven_baker(n, gamma=rng.uniform(0.1, 0.97), rng=rng)
        case 1:
            return cn.coupled_henon(n, coupling=rng.uniform(0, 0.9), rng=rng)
        case 2:  # independent
            return rng.random((n, 2)), rng.random((n, 2))
        case 3:  # heavy tails
            x = 0.1 * rng.standard_cauchy(n)
            return x, np.sin(20 * x) + rng.normal(0, 0.3, n)
        case 4:  # detail finer than the kernel
            x = rng.random((n, 2))
            return x, rng.random() * x[:, 0] + np.sin(rng.uniform(3, 9) / sigma * x[:, 1])
        case _:  # more dimensions
            x = rng.normal(0, 0.5, (n, 4))
            y = np.sin(rng.uniform(1, 8) * x[:, :2]) + rng.normal(0, 0.1, (n, 2))
            return sigma * x, sigma * y


def main() -> None:
    """Print the median and the worst error."""
    rng, errors = np.random.default_rng(48), []
    for _ in range(PROBLEMS):
        n = rng.choice([100, 300, 1000], p=[0.45, 0.45, 0.1])
        sigma, kappa = 10 ** rng.uniform(-1.1, 0), 10 ** rng.uniform(-3, 1)
        x, y = _signals(n, sigma, rng)
        exact = dense_kernel_cca(x, y, sigma, kappa)[0][0]
        errors.append(abs(cn.KernelCCA(sigma, kappa).fit(x, y).rho_ - exact))
    print(
        f"Error in ρ, {PROBLEMS} problems: median {np.median(errors):.1e}, worst {max(errors):.1e}"
    )
