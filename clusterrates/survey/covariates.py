"""Refuses a stellar column that was measured differently for the stars with planets.

Hosts are followed up. If their values then come from another method, with another scale or less scatter, the rate seems
to depend on the column even if it does not. A star table can show this by a column's source, its errors or its blanks.
"""

import numpy as np
import pandas as pd

from clusterrates.errors import InputError
from clusterrates.tables.stars import error_names, ids_as_text, source_names, stellar_column

# A difference between hosts and other stars counts if chance is this unlikely to give it, and it is large. Hosts tend
# to be bright, which alone gives their errors' ranks a difference of up to 0.18 in Berger et al. 2020.
_CHANCE = 1e-4
_LEAST_SOURCE_DIFFERENCE = 0.1
_LEAST_ERROR_DIFFERENCE = 0.2
# An error is compared with those of the stars in the same tenth of the values.
_STRATA = 10


def check_covariate(stars: pd.DataFrame | None, candidates: pd.DataFrame, column: str) -> None:
    """Raise InputError if the table shows that the candidates' hosts got their values of a column in another way."""
    values = stellar_column(stars, column)
    assert stars is not None
    name = str(values.name)
    if "star_id" not in candidates:
        return
    is_host = ids_as_text(stars["star_id"]).isin(ids_as_text(candidates["star_id"]))
    if is_host.all() or not is_host.any():
        return
    sources = {"a value": values.notna().map({True: "is known", False: "is blank"})}
    sources |= {
        own: f"{own} is " + stars[own].astype(object).fillna("").astype(str).map(repr)
        for own in source_names(name)
        if own in stars
    }
    findings = [_source_difference(source, is_host) for source in sources.values()]
    if pd.api.types.is_numeric_dtype(values):
        errors = [stars[own] for own in error_names(name) if own in stars]
        findings += [_error_difference(values, pd.to_numeric(own, errors="coerce").abs(), is_host) for own in errors]
    if finding := next(filter(None, findings), None):
        raise InputError(
            f"The stars' {name} was measured differently for hosts: {finding}. The rate would seem to depend on it "
            f"even if it does not. Use values of {name} that come from one method for every star."
        )


def can_show_a_difference(stars: pd.DataFrame, column: str) -> bool:
    """Whether the table gives a column's errors or its source."""
    name = str(stellar_column(stars, column).name)
    return any(own in stars for own in (*error_names(name), *source_names(name)))


def _source_difference(source: pd.Series, is_host: np.ndarray) -> str | None:
    counts = pd.crosstab(source.to_numpy(), is_host) if source.nunique() > 1 else None
    if counts is None:
        return None
    # Imported here, since it is slow to import and most fits do not need it.
    from scipy.stats import fisher_exact

    shares = counts / counts.sum()
    difference = shares[True] - shares[False]
    label = difference.abs().round(9).add(1e-12 * difference).idxmax()
    table = [counts.loc[label], counts.sum() - counts.loc[label]]
    if abs(difference[label]) < _LEAST_SOURCE_DIFFERENCE or fisher_exact(table).pvalue > _CHANCE:
        return None
    subject = label if " is " in label else f"it {label}"
    return f"{subject} for {shares.at[label, True]:.0%} of them, and for {shares.at[label, False]:.0%} of the others"


def _error_difference(values: pd.Series, errors: pd.Series, is_host: np.ndarray) -> str | None:
    from scipy.stats import ks_2samp

    known = pd.DataFrame({"value": values, "error": errors, "is_host": is_host}).dropna()
    if known["is_host"].nunique() < 2:
        return None
    stratum = (known["value"].rank() * _STRATA) // (len(known) + 1)
    # Equal errors share a rank in their stratum, which must not vary from one stratum to the next.
    tie_breaker = np.random.default_rng(0).random(len(known))
    shuffled = known.iloc[tie_breaker.argsort()]
    rank = shuffled["error"].groupby(stratum).rank(method="first", pct=True)[known.index]
    test = ks_2samp(rank[known["is_host"]], rank[~known["is_host"]], method="asymp")
    if test.statistic < _LEAST_ERROR_DIFFERENCE or test.pvalue > _CHANCE:
        return None
    hosts, others = (known.loc[known["is_host"] == kind, "error"].mean() for kind in (True, False))
    return f"their errors ({errors.name}) are {hosts:.2g} on average, and those of the other stars {others:.2g}"
