"""Where the habitable zone lies."""

import numpy as np

from clusterrates.arrays import Array

# Kopparapu et al. 2014, for one Earth mass: polynomials in teff - 5780 K, for the outer and then the inner edge.
EDGES = {
    "conservative": (
        (0.356, 6.171e-5, 1.698e-9, -3.198e-12, -5.575e-16),
        (1.107, 1.332e-4, 1.580e-8, -8.308e-12, -1.931e-15),
    ),
    "optimistic": (
        (0.320, 5.547e-5, 1.526e-9, -2.874e-12, -5.011e-16),
        (1.776, 2.136e-4, 2.533e-8, -1.332e-11, -3.097e-15),
    ),
}


def zone_edges(zone: str, teff: Array) -> tuple[Array, Array]:
    """The least and greatest instellation, in Earth's, of the "conservative" or "optimistic" zone at teff (K)."""
    outer, inner = (np.polynomial.polynomial.polyval(teff - 5780, coefficients) for coefficients in EDGES[zone])
    return outer, inner
