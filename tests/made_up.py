"""Made-up radial-velocity surveys, simulated planet by planet without any of the product's code."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

DOMAIN = {"semi_major_axis": (0.1, 10.0), "mass": (30.0, 3000.0)}
ORBIT, SIZE = DOMAIN
# Per unit of each axis, as the built-in models have them.
TRUTH = {"F0": 0.6, "alpha": -1.4, "beta": -0.6}


def stars(count, seed, noise=6.0, prefix="HD "):
    rng = np.random.default_rng([seed, 1])
    return pd.DataFrame(
        {
            "star_id": [f"{prefix}{number}" for number in range(count)],
            "noise": noise * rng.lognormal(0, 0.9, count),
            "reach": rng.uniform(2, 12, count),
            "feh": rng.normal(0, 0.2, count),
        }
    )


def chance(hosts, orbit, mass):
    """Not of the logistic form that the product fits. The three arguments broadcast together."""
    amplitude = 0.09 * mass / np.sqrt(orbit)
    return 0.9 * ndtr(np.log(amplitude / hosts["noise"]) / 0.35) / (1 + (orbit / hosts["reach"]) ** 3)


def columns(table, rows=(slice(None), None, None)):
    return {name: table[name].to_numpy()[rows] for name in ("noise", "reach")}


def power_law(rng, count, power, low, high):
    return rng.uniform(*sorted([low ** (power + 1), high ** (power + 1)]), count) ** (1 / (power + 1))


def planets(table, seed, rate=TRUTH["F0"]):
    """The detected planets. `rate` may have a value for each star."""
    rng = np.random.default_rng([seed, 2])
    host = np.repeat(np.arange(len(table)), rng.poisson(rate, len(table)))
    orbit = power_law(rng, len(host), TRUTH["beta"], *DOMAIN[ORBIT])
    mass = power_law(rng, len(host), TRUTH["alpha"], *DOMAIN[SIZE])
    found = pd.DataFrame({"star_id": table["star_id"].to_numpy()[host], ORBIT: orbit, SIZE: mass})
    found = found[rng.random(len(host)) < chance(columns(table, host), orbit, mass)]
    return found.assign(event_id=[f"p{number}" for number in range(len(found))]).reset_index(drop=True)


def injections(table, seed, each=30, design="even"):
    """About `each` a star. In every design but "even", counting the recovered share in cells would be biased."""
    rng = np.random.default_rng([seed, 3])
    is_quiet = (table["noise"] < table["noise"].median()).to_numpy()
    counts = np.where(is_quiet, 1.8 * each, 0.2 * each).astype(int) if design == "unequal" else each
    host = np.repeat(np.arange(len(table)), counts)
    across, up = rng.random((2, len(host)))
    if design == "tilted":
        across, up = across**2, np.where(is_quiet[host], up**2.5, up**0.4)
    if design == "lattice":
        across, up = (np.rint(8 * values) / 8 for values in (across, up))
    orbit, mass = (low * (high / low) ** x for (low, high), x in zip(DOMAIN.values(), (across, up), strict=True))
    if design == "near the threshold":
        mass = table["noise"].to_numpy()[host] * np.sqrt(orbit) / 0.09 * np.exp(rng.normal(0, 1.3, len(host)))
    recovered = rng.random(len(host)) < chance(columns(table, host), orbit, mass)
    return pd.DataFrame(
        {"star_id": table["star_id"].to_numpy()[host], ORBIT: orbit, SIZE: mass, "recovered": recovered}
    )


def grids(table, nodes=(41, 45), domain=DOMAIN):
    """Each star's true completeness."""
    axes = {axis: np.geomspace(*domain[axis], count) for axis, count in zip(domain, nodes, strict=True)}
    values = chance(columns(table), *np.ix_(*axes.values()))
    return xr.DataArray(values, {"star_id": table["star_id"].to_numpy(), **axes}, name="completeness")


def unit_density(alpha, beta, orbit, mass):
    """Per unit of each axis, for one planet a star in the domain."""

    def part(x, power, low, high):
        return x**power * (power + 1) / (high ** (power + 1) - low ** (power + 1))

    return part(orbit, beta, *DOMAIN[ORBIT]) * part(mass, alpha, *DOMAIN[SIZE])


def integral(values, orbit, mass):
    """Over the last two axes, by the trapezoid rule in the logarithms."""
    per_log = values * orbit[:, None] * mass
    return np.trapezoid(np.trapezoid(per_log, np.log(mass)), np.log(orbit))


def expected_count(summed, F0=TRUTH["F0"], alpha=TRUTH["alpha"], beta=TRUTH["beta"]):
    orbit, mass = summed[ORBIT].to_numpy(), summed[SIZE].to_numpy()
    return F0 * integral(unit_density(alpha, beta, orbit[:, None], mass) * summed.to_numpy(), orbit, mass)


def exact_quantiles(found, summed):
    """The 16, 50 and 84% points of each parameter by quadrature, with flat priors. F0 is a gamma given the others."""
    from scipy import stats

    alpha = np.linspace(-2.4, -0.4, 80)[:, None]
    beta = np.linspace(-1.6, 0.4, 80)[None, :]
    orbit, mass = summed[ORBIT].to_numpy(), summed[SIZE].to_numpy()
    shapes = unit_density(alpha[..., None, None], beta[..., None, None], orbit[:, None], mass)
    exposure = integral(shapes * summed.to_numpy(), orbit, mass)
    at_planets = unit_density(alpha[..., None], beta[..., None], found[ORBIT].to_numpy(), found[SIZE].to_numpy())
    log_weight = np.log(at_planets).sum(axis=-1) - (len(found) + 1) * np.log(exposure)
    weight = np.exp(log_weight - log_weight.max())
    weight /= weight.sum()
    levels = [0.16, 0.5, 0.84]
    rates = np.linspace(0.05, 2, 400)
    below = np.array([(weight * stats.gamma.cdf(rate * exposure, len(found) + 1)).sum() for rate in rates])
    quantiles = {"F0": np.interp(levels, below, rates)}
    for name, values, shares in (("alpha", alpha, weight.sum(axis=1)), ("beta", beta, weight.sum(axis=0))):
        quantiles[name] = np.interp(levels, shares.cumsum() - shares / 2, values.ravel())
    return quantiles
