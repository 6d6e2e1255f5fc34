"""The Robovetter's metrics, gathered for the report's figures of the thresholds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr


def tested_metrics(kinds: Mapping[str, str], metrics: Mapping[str, pd.DataFrame]) -> xr.Dataset:
    """The metrics that have thresholds, for injections and for false alarms. Both arguments are by search."""
    from clusterrates.kepler.robovetter import TESTED_METRICS

    columns = list(TESTED_METRICS.values())
    values = [np.empty((0, len(columns)), np.float32)]
    injected = [np.empty(0, bool)]
    for name, table in metrics.items():
        if kinds[name] != "observed":
            values.append(table[columns].to_numpy(np.float32))
            injected.append(np.full(len(table), kinds[name] == "injected"))
    return xr.Dataset(
        {"value": (("event", "threshold"), np.vstack(values)), "injected": ("event", np.concatenate(injected))},
        coords={"threshold": np.array(list(TESTED_METRICS), object)},
    )
