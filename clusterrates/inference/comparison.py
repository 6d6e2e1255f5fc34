"""`compare`: which of several fits to the same data predicts them best."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.inference.fit import Fit
from clusterrates.inference.ranking import TERMS, ranking


def compare(*fits: Fit | Mapping[str, Fit], **named: Fit) -> pd.DataFrame:
    """The fits ranked by leave-one-out predictive density, the best first. Give them in a row, or by name.

    `elpd` is the expected log predictive density, `difference` its distance from the best fit's, and `error` the
    standard error of that difference. Within about twice the error, the data do not choose. `p_value` is that of the
    fit's own check: the best of several models may still not fit.
    """
    by_name: dict[str, Fit] = {}
    seen: Counter[str] = Counter()
    for given in fits:
        if isinstance(given, Fit):
            seen[given.model.title] += 1
            repeat = f" {seen[given.model.title]}" if seen[given.model.title] > 1 else ""
            given = {given.model.title + repeat: given}
        by_name |= given if isinstance(given, Mapping) else {"": given}
    by_name |= named
    if len(by_name) < 2 or not all(isinstance(fit, Fit) for fit in by_name.values()):
        raise InputError("compare takes two or more clusterrates.Fit objects, as in compare(fit, other_fit).")
    if any(fit.model.systems for fit in by_name.values()):
        raise InputError("Systems have no likelihood, and cannot be ranked by one. Compare their check().")
    p_values = {name: fit.check().p_value for name, fit in by_name.items()}
    return ranking({name: fit.posterior.attrs[TERMS] for name, fit in by_name.items()}).assign(
        p_value=pd.Series(p_values)
    )
