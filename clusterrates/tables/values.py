"""From a column's cells to values of its kind."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from clusterrates.arrays import Array
from clusterrates.tables.schema import Kind

BLANK = ("", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---")
TRUE = ("true", "t", "yes", "y", "1", "1.0", "pc", "candidate", "confirmed")
FALSE = ("false", "f", "no", "n", "0", "0.0", "fp", "false positive")
NO_ID = (
    *BLANK,
    "total",
    "totals",
    "sum",
    "mean",
    "average",
    "median",
    "#ref!",
    "#value!",
    "#name?",
    "#div/0!",
    "#num!",
)

_SPACES = " \N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}"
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
    """A new array of the cells' values. `decimal_comma` says that the table writes 1.5 as 1,5."""
    if kind in ("number", "integer"):
        return _numbers(cells, decimal_comma) if kind == "number" else _integers(cells, decimal_comma)
    if kind != "any":
        return {"flag": _flags, "text": _text, "id": _ids}[kind](_words(cells))
    if _matches(_words(cells), _DIGITS).all():
        return _integers(cells, decimal_comma)
    try:
        return _numbers(cells, decimal_comma or has_decimal_comma(cells))
    except BadCell:
        return _words(cells).replace("null", "").to_numpy(object)


def has_decimal_comma(cells: pd.Series) -> bool:
    """Whether some cell is a number with a comma that cannot be a thousands separator."""
    if cells.dtype != _TEXT or not cells.str.contains(",", regex=False).any():
        return False
    return bool(_matches(_words(cells), r"[-+]?(0,\d+|\d{4,},\d+|\d+,\d\d?|\d+,\d{4,})([eE][-+]?\d+)?").any())


def _numbers(cells: pd.Series, decimal_comma: bool) -> Array:
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    words = _words(cells)
    if decimal_comma:
        words = _ungrouped(words, f"[.{_SPACES}]", fraction=r",\d+")
        require(
            ~_matches(words, r".*\..*"), "a decimal comma as elsewhere in the file", "Use decimal points throughout"
        )
        words = words.str.replace(",", ".")
    try:
        return _cast(words, pa.float64())
    except pa.ArrowInvalid:
        words = words.str.lower().str.replace("\N{MINUS SIGN}", "-")
        words = _ungrouped(words, f"[,{_SPACES}]", fraction=r"\.\d+")
        words = words.mask(words.isin(BLANK), "nan")
        fix = "Write it with a decimal point and no unit or thousands separator, or leave the cell empty"
        require(_matches(words, f"nan|{_NUMBER}"), "a number", fix)
        return _cast(words, pa.float64())


def _integers(cells: pd.Series, decimal_comma: bool) -> Array:
    expected, fix = "a whole number", "Write out all of its digits"
    if cells.dtype.kind == "f":
        values = cells.to_numpy(na_value=np.nan)
        largest_exact = 2 / np.finfo(values.dtype).eps
        require((values == np.round(values)) & (np.abs(values) <= largest_exact), expected, fix)
        return values.astype(np.int64)
    words = _words(cells)
    if not _matches(words, _DIGITS).all():
        # 7.57E+05 is an id that a spreadsheet rounded, and 1.000 may be a thousand; numpy's %.18e loses nothing.
        if _matches(words, r"-?\d\.\d{15,}e[-+]\d+").all():
            return _integers(pd.Series(_cast(words, pa.float64())), decimal_comma)
        if not _matches(words, r"\d{1,3}[.,]000").any():
            words = _ungrouped(words, f"[.{_SPACES}]" if decimal_comma else f"[,{_SPACES}]", fraction="")
        words = words.str.replace(r"^\+?(-?\d+)([.,](0?0?|0{4,}))?$", r"\1", regex=True)
        words = words.str.replace(r"^(0|\d{4,})[.,]000$", r"\1", regex=True)
        require(_matches(words, _DIGITS), expected, fix)
    return _cast(words, pa.int64())


def _flags(words: pd.Series) -> Array:
    words = words.str.lower().str.replace(rf"[\s_{_SPACES}]+", " ", regex=True)
    require(words.isin(TRUE + FALSE).to_numpy(), "true or false, yes or no, 1 or 0, or PC or FP", "Write one of these")
    return words.isin(TRUE).to_numpy()


def _text(words: pd.Series) -> Array:
    require(~_matches(words, ".*\N{REPLACEMENT CHARACTER}.*"), "UTF-8 text", "Save the file as UTF-8")
    return words.replace("null", "").to_numpy(object)


def _ids(words: pd.Series) -> Array:
    require(~words.str.lower().isin(NO_ID).to_numpy(), "an id", "Fill it in, or remove the row")
    return _text(words)


def _ungrouped(words: pd.Series, separator: str, fraction: str) -> pd.Series:
    """Without thousands separators, where a decimal `fraction` after them leaves no doubt about what they are."""
    grouped = _matches(words, rf"-?[1-9]\d{{0,2}}({separator}\d{{3}})+{fraction}")
    return words.mask(grouped, words.str.replace(separator, "", regex=True)) if grouped.any() else words


def _words(cells: pd.Series) -> pd.Series:
    if cells.dtype != _TEXT:
        cells = cells.astype("string").astype(_TEXT)
    return cells.str.strip().fillna("")


def _matches(words: pd.Series, pattern: str) -> Array:
    return np.array(compute.match_substring_regex(pa.array(words), f"^({pattern})$"))


def _cast(words: pd.Series, kind: pa.DataType) -> Array:
    """Arrow's cast rounds correctly, which pandas.to_numeric does not."""
    return np.array(pa.array(words).cast(kind))
