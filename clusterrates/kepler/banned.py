"""The observed events that the Kepler team banned from becoming KOIs in DR25, whatever the Robovetter said of them.

The ids are those of Banned-TCEs.txt (`addresses.KNOWN` has its address), and the periods those of DR25's TCE table.
"""

import numpy as np
import pandas as pd

REASON = "banned from DR25's catalog"

# The period (d) of each. The same id names another signal in another release, or in a simulated search.
BANNED_PERIODS = {
    "003340070-04": 403.70,
    "003958301-01": 387.56,
    "005114623-01": 363.33,
    "005125196-01": 357.88,
    "005125196-02": 373.42,
    "005125196-04": 357.86,
    "005446285-03": 339.42,
    "006677841-03": 98.35,
    "006677841-04": 217.71,
    "006964043-01": 236.76,
    "006964043-05": 238.70,
    "007024511-01": 396.93,
    "008009496-01": 384.77,
    "008956706-01": 368.41,
    "008956706-06": 376.77,
    "009032900-01": 405.66,
    "009301564-01": 383.87,
    "010223616-01": 58.27,
    "011661803-02": 363.45,
    "012459725-01": 340.33,
}
_PERIOD_TOLERANCE = 1e-3  # relative; it allows for rounding, and for the KOI table's own fits


def is_banned(table: pd.DataFrame) -> pd.Series:
    """Whether each row is a banned event. `table` holds observed events or planets, with event_id and period (d)."""
    banned_period = table["event_id"].map(BANNED_PERIODS).astype(float)
    return np.abs(table["period"] / banned_period - 1) < _PERIOD_TOLERANCE
