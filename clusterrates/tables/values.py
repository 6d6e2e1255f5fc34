"""From a column's cells to values of its kind."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from pyarrow import compute

from clusterrates.arrays import Array
from clusterrates.tables.schema import Column

BLANK = ("", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---")
TRUE = ("true", "t", "yes", "y", "1", "1.0", "pc", "candidate", "confirmed")
FALSE = ("false", "f", "no", "n", "0", "0.0", "fp", "false positive")
SUMMARY_ROWS = ("total", "totals", "sum", "mean", "average", "median")

_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_DIGITS = r"^-?\d{1,18}$"


class BadCell(Exception):
    """The first cell that is not what its column needs."""

    def __init__(self, row: int, expected: str, fix: str) -> None:
        self.row, self.expected, self.fix = row, expected, fix


def convert(cells: pa.ChunkedArray, column: Column, scale: float, decimal_comma: bool) -> Array:
    if column.kind == "number":
        return _in_range(numbers(cells, decimal_comma) * scale, column)
    kinds: dict[str, Callable[[pa.ChunkedArray], Array]] = {
        "integer": lambda cells: _in_range(_integers(cells, decimal_comma), column),
        "flag": _flags,
        "text": text,
        "id": _ids,
    }
    return kinds[column.kind](cells)


def has_decimal_comma(cells: pa.ChunkedArray) -> bool:
    """Whether some cell is a number with a comma that cannot be a thousands separator."""
    if not pa.types.is_string(cells.type) or not compute.any(compute.match_substring(cells, ",")).as_py():
        return False
    return bool(_matches(_words(cells), r"^[-+]?(0,\d+|\d{4,},\d+|\d+,\d\d?|\d+,\d{4,})([eE][-+]?\d+)?$").any())


def numbers(cells: pa.ChunkedArray, decimal_comma: bool) -> Array:
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.float64()).to_numpy()
    words = _words(cells)
    if decimal_comma:
        words = _ungrouped(words, decimal_comma, fraction=r",\d+")
        _require(~_matches(words, r"\."), "a decimal comma as elsewhere in the file", "Use decimal points throughout")
        words = compute.replace_substring(words, ",", ".")
    try:
        return words.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        words = compute.replace_substring(compute.utf8_lower(words), "\N{MINUS SIGN}", "-")
        words = _ungrouped(words, False, fraction=r"\.\d+")
        blank = _among(words, BLANK)
        _require(
            blank | _matches(words, _NUMBER),
            "a number",
            "Write it with a decimal point and no unit or thousands separator, or leave the cell empty",
        )
        return compute.if_else(blank, None, words).cast(pa.float64()).to_numpy()


def text(cells: pa.ChunkedArray) -> Array:
    words = _words(cells)
    _require(~_matches(words, "\N{REPLACEMENT CHARACTER}"), "UTF-8 text", "Save the file as UTF-8")
    return compute.if_else(compute.equal(words, "null"), "", words).to_numpy()


def _integers(cells: pa.ChunkedArray, decimal_comma: bool) -> Array:
    expected, fix = "a whole number", "Write out all of its digits"
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy()
        _require((values == np.round(values)) & (np.abs(values) <= 2 / np.finfo(values.dtype).eps), expected, fix)
        return values.astype(np.int64)
    words = _words(cells)
    if not _matches(words, _DIGITS).all():
        # 7.57E+05 is an id that a spreadsheet rounded, and 1.000 may be a thousand; numpy's %.18e loses nothing.
        if _matches(words, r"^-?\d\.\d{15,}e[-+]\d+$").all():
            return _integers(words.cast(pa.float64()), decimal_comma)
        if not _matches(words, r"^\d{1,3}[.,]000$").any():
            words = _ungrouped(words, decimal_comma, fraction="")
        words = compute.replace_substring_regex(words, r"^\+?(-?\d+)([.,](0?0?|0{4,}))?$", r"\1")
        words = compute.replace_substring_regex(words, r"^(0|\d{4,})[.,]000$", r"\1")
        _require(_matches(words, _DIGITS), expected, fix)
    return words.cast(pa.int64()).to_numpy()


def _ungrouped(words: pa.ChunkedArray, decimal_comma: bool, fraction: str) -> pa.ChunkedArray:
    """Without thousands separators, where a decimal `fraction` after them leaves no doubt about what they are."""
    separator = r"[.\pZ]" if decimal_comma else r"[,\pZ]"
    grouped = _matches(words, rf"^-?[1-9]\d{{0,2}}({separator}\d{{3}})+{fraction}$")
    return compute.if_else(grouped, compute.replace_substring_regex(words, separator, ""), words)


def _flags(cells: pa.ChunkedArray) -> Array:
    words = compute.replace_substring_regex(compute.utf8_lower(_words(cells)), r"[\s_\x{a0}]+", " ")
    true = _among(words, TRUE)
    _require(true | _among(words, FALSE), "true or false, yes or no, 1 or 0, or PC or FP", "Write one of these")
    return true


def _ids(cells: pa.ChunkedArray) -> Array:
    _require(~_among(compute.utf8_lower(_words(cells)), BLANK + SUMMARY_ROWS), "an id", "Fill it in, or remove the row")
    ids = pa.chunked_array([text(cells)], pa.string())
    _require(~_matches(ids, r"^\d+-\d+[\s#;]"), "one id", "Remove what follows it")
    parts = compute.extract_regex(ids, r"^0*(?P<star>\d+)\s*[-\x{2010}-\x{2015}\x{2212}]\s*0*(?P<planet>\d+)$")
    star, planet = (compute.utf8_lpad(compute.struct_field(parts, at), width, "0") for at, width in enumerate((9, 2)))
    return compute.coalesce(compute.binary_join_element_wise(star, planet, "-"), ids).to_numpy()


def _in_range(values: Array, column: Column) -> Array:
    fix = "Correct it or its unit" + (", or leave the cell empty if it is unknown" if column.kind == "number" else "")
    unit = f" {column.unit}".rstrip()
    _require(~np.isinf(values), "a finite number", fix)
    if column.positive:
        _require(~(values <= 0), "a number above 0", fix)
    limits = f"from {column.low:g} to {column.high:g}" if np.isfinite(column.high) else f"of at least {column.low:g}"
    _require(~((values < column.low) | (values > column.high)), f"a number {limits}{unit}", fix)
    return values


def _words(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return compute.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise BadCell(0, "one number or word", "Store the column as numbers or text") from None


def _matches(words: pa.ChunkedArray, pattern: str) -> Array:
    return compute.match_substring_regex(words, pattern).to_numpy()


def _among(words: pa.ChunkedArray, choices: tuple[str, ...]) -> Array:
    return compute.is_in(words, pa.array(choices)).to_numpy()


def _require(good: Array, expected: str, fix: str) -> None:
    if not good.all():
        raise BadCell(int(np.argmin(good)), expected, fix)
