"""From a column's cells to values of its kind."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from clusterrates.arrays import Array
from clusterrates.tables.schema import Kind

BLANK = ("", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---")
TRUE = ("true", "t", "yes", "y", "1", "1.0", "pc", "candidate", "confirmed")
FALSE = ("false", "f", "no", "n", "0", "0.0", "fp", "false positive")
SUMMARY_ROWS = ("total", "totals", "sum", "mean", "average", "median")
SPREADSHEET_ERRORS = ("#ref!", "#value!", "#name?", "#div/0!", "#num!")
NO_ID = BLANK + SUMMARY_ROWS + SPREADSHEET_ERRORS

_SAMPLED_ROWS = 10_000
_TEXT = pd.ArrowDtype(pa.string())
_NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_DIGITS = r"-?\d{1,18}|[1-8]\d{18}"  # within 64 bits


class BadCell(Exception):
    """The first cell that is not what its column needs. `row` counts from 0."""

    def __init__(self, row: int, expected: str, fix: str) -> None:
        self.row = row
        self.expected = expected
        self.fix = fix


def require(good: Array, expected: str, fix: str) -> None:
    """Raise BadCell at the first row that is not `good`."""
    if not good.all():
        raise BadCell(int(np.argmin(good)), expected, fix)


def convert(cells: pd.Series, kind: Kind, decimal_comma: bool = False) -> Array:
    """The cells' values. `decimal_comma` says that the table writes 1.5 as 1,5."""
    if kind == "number" and cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    if kind == "integer" and cells.dtype.kind == "f":
        return _whole(cells.to_numpy(na_value=np.nan))
    if kind == "any" and cells.iloc[:_SAMPLED_ROWS].duplicated().mean() > 0.5:
        # A column of a few star ids, repeated for a million injections, is judged by those few.
        position, distinct = pd.factorize(cells, use_na_sentinel=False)
        return convert(pd.Series(distinct), kind, decimal_comma)[position]
    words = _words(cells)
    if kind == "number":
        return _numbers(words, decimal_comma)
    if kind == "integer" or (kind == "any" and _matches(words, _DIGITS).all()):
        return _integers(words, decimal_comma)
    if kind == "flag":
        return _flags(words)
    if kind == "id":
        require(~_among(compute.utf8_lower(words), NO_ID), "an id", "Fill it in, or remove the row")
    if kind == "any":
        with suppress(BadCell):
            return convert(cells, "number", decimal_comma or has_decimal_comma(cells))
    else:
        require(~_has(words, "\N{REPLACEMENT CHARACTER}"), "UTF-8 text", "Save the file as UTF-8")
    return np.array(compute.if_else(_among(words, ("null",)), "", words))


def has_decimal_comma(cells: pd.Series) -> bool:
    """Whether some cell is a number with a comma that cannot be a thousands separator."""
    if cells.dtype != _TEXT or not _has(pa.array(cells.array), ",").any():
        return False
    return bool(_matches(_words(cells), r"[-+]?(0,\d+|\d{4,},\d+|\d+,\d\d?|\d+,\d{4,})([eE][-+]?\d+)?").any())


def _numbers(words: pa.Array, decimal_comma: bool) -> Array:
    """Arrow's cast rounds correctly, which pandas.to_numeric does not."""
    if decimal_comma:
        words = _ungrouped(words, ".", fraction=r",\d+")
        require(~_has(words, "."), "a decimal comma as elsewhere in the file", "Use decimal points throughout")
        words = compute.replace_substring(words, ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.array(words.cast(pa.float64()))
    with suppress(pa.ArrowInvalid):
        return np.array(compute.if_else(_among(words, BLANK), "nan", words).cast(pa.float64()))
    words = compute.replace_substring(compute.utf8_lower(words), "\N{MINUS SIGN}", "-")
    words = compute.if_else(_among(words, BLANK), "nan", _ungrouped(words, ",", fraction=r"\.\d+"))
    fix = "Write it with a decimal point and no unit or thousands separator, or leave the cell empty"
    require(_matches(words, f"nan|{_NUMBER}"), "a number", fix)
    return np.array(words.cast(pa.float64()))


def _integers(words: pa.Array, decimal_comma: bool) -> Array:
    if not _matches(words, _DIGITS).all():
        # 7.57E+05 is an id that a spreadsheet rounded, and 1.000 may be a thousand; numpy's %.18e loses nothing.
        if _matches(words, r"-?\d\.\d{15,}e[-+]\d+").all():
            return _whole(np.array(words.cast(pa.float64())))
        if not _matches(words, r"\d{1,3}[.,]000").any():
            words = _ungrouped(words, "." if decimal_comma else ",", fraction="")
        words = compute.replace_substring_regex(words, r"^\+?(-?\d+)([.,](0?0?|0{4,}))?$", r"\1")
        words = compute.replace_substring_regex(words, r"^(0|\d{4,})[.,]000$", r"\1")
        require(_matches(words, _DIGITS), "a whole number", "Write out all of its digits")
    return np.array(words.cast(pa.int64()))


def _whole(values: Array) -> Array:
    largest_exact = 2 / np.finfo(values.dtype).eps
    require((values == values.round()) & (abs(values) <= largest_exact), "a whole number", "Store it as an integer")
    return values.astype(np.int64)


def _flags(words: pa.Array) -> Array:
    if not _among(words, TRUE + FALSE).all():
        words = compute.replace_substring_regex(compute.utf8_lower(words), r"[\s_\pZ]+", " ")
        require(_among(words, TRUE + FALSE), "true or false, yes or no, 1 or 0, or PC or FP", "Write one of these")
    return _among(words, TRUE)


def _ungrouped(words: pa.Array, mark: str, fraction: str) -> pa.Array:
    """Without a `mark` or space between thousands, where a decimal `fraction` after them leaves no doubt."""
    separator = rf"[{mark}\pZ]"
    grouped = _matches(words, rf"-?[1-9]\d{{0,2}}({separator}\d{{3}})+{fraction}")
    return compute.if_else(grouped, compute.replace_substring_regex(words, separator, ""), words)


def _words(cells: pd.Series) -> pa.Array:
    if cells.dtype != _TEXT:
        cells = cells.astype("string").fillna("").astype(_TEXT)
    return compute.utf8_trim_whitespace(pa.array(cells.array))


def _matches(words: pa.Array, pattern: str) -> Array:
    return np.array(compute.match_substring_regex(words, f"^({pattern})$"), bool)


def _has(words: pa.Array, part: str) -> Array:
    return np.array(compute.match_substring(words, part), bool)


def _among(words: pa.Array, choices: tuple[str, ...]) -> Array:
    return np.array(compute.is_in(words, pa.array(choices)), bool)
