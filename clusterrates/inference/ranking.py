"""Models ranked by their candidates' leave-one-out densities."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# The attribute of a posterior that holds its Terms. As a variable they would give its table of draws a further axis.
TERMS = "leave_one_out"


class Terms(NamedTuple):
    """Each candidate's ln λ₋ᵢ and weight; Λ; the effective number of parameters; and a digest of the data."""

    log_densities: Array
    weights: Array
    expected: float
    parameters: float
    data: str

    def to_json(self) -> str:
        """As text."""
        arrays = [b64encode(np.asarray(own, "<f4").tobytes()).decode() for own in self[:2]]
        return json.dumps([*arrays, *self[2:]])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The inverse of `to_json`."""
        *arrays, expected, parameters, data = json.loads(text)
        log_densities, weights = (np.frombuffer(b64decode(own), "<f4").astype(float) for own in arrays)
        return cls(log_densities, weights, expected, parameters, data)


def ranking(stored: Mapping[str, str]) -> pd.DataFrame:
    """By model, from the best down: `elpd`, its `difference` from the best, its `error`, `effective_parameters`."""
    terms = {name: Terms.from_json(text) for name, text in stored.items()}
    names = list(terms)
    for name in names[1:]:
        if terms[name].data != terms[names[0]].data:
            raise InputError(
                f"{names[0]} and {name} were fitted to different data, so they cannot be compared. Give them the same "
                "survey, domain, reliability and measurement errors."
            )
    log_densities = {name: own.log_densities for name, own in terms.items()}
    weights = terms[names[0]].weights
    elpd = pd.Series({name: weights @ log_densities[name] - terms[name].expected for name in names})
    best = elpd.idxmax()

    def error(name: str) -> float:
        # A fit's amplitude follows the number of candidates, so only their scatter about the mean difference counts.
        differences = log_densities[name] - log_densities[best]
        return float(np.linalg.norm(weights * (differences - weights @ differences / max(weights.sum(), 1e-9))))

    columns = {
        "elpd": elpd,
        "difference": elpd - elpd[best],
        "error": {name: error(name) for name in names},
        "effective_parameters": {name: own.parameters for name, own in terms.items()},
    }
    return pd.DataFrame(columns).rename_axis("model").sort_values("elpd", ascending=False, kind="stable")
