"""A generator of planetary systems of the kind that a user would write."""

from collections.abc import Mapping

import numpy as np

from clusterrates import Parameter, Systems


class Chains(Systems):
    """Four planets of like size, each at a fixed ratio of periods from the last."""

    parameters = (
        Parameter("system_share", low=0, high=1, start=0.3),
        Parameter("ratio", low=1.2, high=3, start=2),
        Parameter("tilt", low=0, high=10, start=2, unit="deg"),
    )

    def draw(self, theta: Mapping[str, float], count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        innermost = rng.lognormal(np.log(5), 0.7, (count, 1))
        typical_radius = rng.lognormal(np.log(2), 0.35, (count, 1))
        return {
            "system": np.repeat(np.arange(count), 4),
            "period": (innermost * theta["ratio"] ** np.arange(4)).ravel(),
            "radius": (typical_radius * rng.lognormal(0, 0.2, (count, 4))).ravel(),
            "inclination": rng.rayleigh(theta["tilt"], 4 * count),
        }
