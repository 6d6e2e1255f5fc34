"""Cuts on the properties of stars."""

from collections.abc import Mapping, Sequence

import pandas as pd

from clusterrates.errors import InputError


def passes(stars: pd.DataFrame, cut: Mapping[str, Sequence[float] | Sequence[str]], key: str) -> pd.Series:
    """Whether each star has low <= value < high in each numeric column, and a listed value in each text column.

    A blank value fails. `key` is what messages call the cut.
    """
    passing = pd.Series(True, stars.index)
    for column, allowed in cut.items():
        if column not in stars:
            raise InputError(f"{key}: the stars have no column {column!r}. Use one of {', '.join(stars.columns)}.")
        values = stars[column]
        lists_text = all(isinstance(value, str) for value in allowed)
        if pd.api.types.is_numeric_dtype(values):
            if lists_text or len(allowed) != 2:
                raise InputError(f"{key}: the column {column!r} holds numbers; give [low, high].")
            low, high = allowed
            passing &= values.astype(float).between(low, high, inclusive="left")
        else:
            if not lists_text or isinstance(allowed, str):
                raise InputError(f'{key}: the column {column!r} holds text; give its values, such as ["G", "K"].')
            passing &= values.isin(allowed)
    return passing
