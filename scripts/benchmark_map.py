"""The map's effective samples per CPU second, beside NumPyro's NUTS on the same model and data.

python scripts/benchmark_map.py --data ../shared/kepler

It needs numpyro, which clusterrates does not. Both fit Kepler's candidates with exact radii and no reliability, on one
core. NUTS has the usual non-centred form, with the covariance's Kronecker structure. Its compiling is not counted, and
neither is the sum over stars, which both share.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import clusterrates as cr
from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.populations.field import SmoothMap

CONFIG = Path(__file__).parents[1] / "tests/kepler/demographics.toml"
BOXES: dict[str, Region] = {
    "F0": {"period": (1, 400), "radius": (0.5, 16)},
    "super_earths": {"period": (1, 100), "radius": (1.16, 1.77)},
    "sub_neptunes": {"period": (1, 100), "radius": (1.77, 4.12)},
    "hot_jupiters": {"period": (1, 10), "radius": (8, 16)},
    "warm_earths": {"period": (100, 400), "radius": (0.8, 1.5)},
}


def nuts(model: SmoothMap, counts: Array, exposure: Array, warm_up: int, draws: int) -> tuple[Array, float]:
    """Parameter vectors (1, draws, parameters) in the map's own layout, and the CPU seconds that they took."""
    import jax
    import numpyro
    from jax import numpy as jnp
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS, init_to_median

    numpyro.enable_x64()
    centres = {axis: np.log(edges[1:] * edges[:-1]) / 2 for axis, edges in model.cell_edges.items()}

    def root(axis: str, scale: Any) -> Any:
        distance = 5**0.5 * jnp.abs(centres[axis][:, None] - centres[axis]) / scale
        return jnp.linalg.cholesky(
            (1 + distance + distance**2 / 3) * jnp.exp(-distance) + 1e-7 * jnp.eye(len(distance))
        )

    def joint() -> None:
        mean = numpyro.sample("mean", distributions.Uniform(-100, 100))
        hyper = {
            name: numpyro.sample(name, distributions.LogNormal(np.log(median), scatter))
            for name, (median, scatter) in model.log_normals.items()
        }
        z = numpyro.sample("z", distributions.Normal().expand(model.shape))
        orbit, size = (root(axis, hyper[f"{axis}_scale"]) for axis in model.domain)
        log_rate = mean + numpyro.deterministic("field", hyper["amplitude"] * orbit @ z @ size.T)
        numpyro.factor("candidates", (counts * log_rate - exposure * jnp.exp(log_rate)).sum())

    def run(steps_before: int, steps: int) -> tuple[dict[str, Any], float]:
        start = time.process_time()
        chain = MCMC(
            NUTS(joint, init_strategy=init_to_median), num_warmup=steps_before, num_samples=steps, progress_bar=False
        )
        chain.run(jax.random.PRNGKey(1))
        return {name: np.asarray(values) for name, values in chain.get_samples().items()}, time.process_time() - start

    _, compiling = run(1, 1)
    samples, seconds = run(warm_up, draws)
    columns = [samples[parameter.name][:, None] for parameter in model.parameters]
    return np.hstack([*columns, samples["field"].reshape(draws, -1)])[None], seconds - compiling


def described(model: SmoothMap, vectors: Array, seconds: float) -> pd.DataFrame:
    """Each quantity's median and σ, and its effective samples per second by one estimator for both samplers."""
    from numpyro.diagnostics import effective_sample_size

    values = dict(model.named(vectors)) | {name: model.integral(vectors, box) for name, box in BOXES.items()}
    rows = {}
    for name, draws in values.items():
        low, median, high = np.quantile(draws, [0.16, 0.5, 0.84])
        effective = effective_sample_size(draws.ravel().argsort().argsort().reshape(draws.shape).astype(float))
        rows[name] = {"median": median, "sigma": (high - low) / 2, "effective": effective, "rate": effective / seconds}
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--warm-up", type=int, default=300)
    parser.add_argument("--draws", type=int, default=700)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    from clusterrates.inference.posterior import vectors_of

    kepler = cr.load_survey(CONFIG, options.data)
    survey = cr.Survey(kepler.candidates[["event_id", "period", "radius"]], kepler.completeness)
    cr.fit(survey, "map", quick_look=True, quiet=True)
    start = time.process_time()
    fit = cr.fit(survey, "map", quiet=True)
    seconds = time.process_time() - start
    model = fit.model.field
    assert fit.survey is not None
    ours = described(model, vectors_of(fit.posterior), seconds)

    counts = np.histogramdd(survey.candidates[list(model.domain)].to_numpy(), list(model.cell_edges.values()))[0]
    exposure = model.cell_completeness(fit.survey.nodes, fit.survey.completeness_draws()).reshape(model.shape)
    vectors, peers_seconds = nuts(model, counts, exposure, options.warm_up, options.draws)
    peers = described(model, vectors, peers_seconds)
    print(pd.concat({"clusterrates": ours, "NUTS": peers}, axis=1).to_string(float_format="{:.4g}".format))
    print(f"{model.shape} cells. CPU seconds: {seconds:.1f} against {peers_seconds:.0f}.")
    print(f"Worst quantity: {ours['rate'].min() / peers['rate'].min():.0f} times the effective samples a second.")
    print(f"Medians differ by at most {((ours['median'] - peers['median']) / ours['sigma']).abs().max():.2f} sigma.")


if __name__ == "__main__":
    main()
