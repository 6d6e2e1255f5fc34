"""Each star's one-sigma depth and window function (Burke & Catanzarite 2017, KSCI-19101), in compact form.

The files' 28 tables, each on its own periods, are sampled at the common `PERIODS` and coded in 16 bits.
"""

import re
from collections.abc import Callable
from functools import cache
from math import ceil
from typing import Any

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.kepler.addresses import FITS_SIGNATURE
from clusterrates.tables.standard import DURATIONS

# Even in period, like the files' own, where gaps in the data carve structure into the window function. Every
# quarter of a day from 40 d on is a node, so look-ups on the paper's grid of 6.25 d need no interpolation.
PERIODS = np.concatenate(
    [np.geomspace(0.5, 40, 256, endpoint=False), np.arange(40, 120, 0.125), np.arange(120, 730.1, 0.25)]
)
COLUMNS = {"onesigdepth": "ONESIGDEP", "window": "WINFUNC"}
CODING = "one_sigma_depth = 0.1 exp(code / 3500) ppm; window = code / 65535"

_SMALLEST_DEPTH = 0.1  # ppm
_DEPTH_STEPS = 3500  # codes to a factor of e in depth
_LARGEST_CODE = 65535
_UNKNOWN_DEPTH = 1e5  # ppm, as in KeplerPORTs
_LARGEST_WINDOW = 1.001  # 1, with room for rounding

_RECORD_BYTES = 2880  # FITS headers and data are padded to a multiple of it
_CARD_BYTES = 80
_ROW_BYTES = 8
_HEADER = re.compile(rb"((?:.{80}){1,720}?)END {77}", re.DOTALL)
_CARD = re.compile(rb"([\w-]+) *= *'?([^'/ ]*)")
_SCALING_CARDS = {"TSCAL1", "TSCAL2", "TZERO1", "TZERO2"}


def file_names(star_id: int) -> list[str]:
    """The archive's names for the star's one-sigma depth file and its window file."""
    return [f"kplr{star_id:09d}_dr25_{kind}.fits" for kind in COLUMNS]


def compact(star_id: int, depth_file: bytes, window_file: bytes) -> Array:
    """Codes of shape (2, durations, periods) from the content of a star's two files. ValueError says what is wrong."""
    depth = sample(star_id, depth_file, "onesigdepth")
    window = sample(star_id, window_file, "window")
    if ((depth == 0) & (window > 0)).any():
        raise ValueError("the onesigdepth file has a depth of zero")
    depth[depth == 0] = _UNKNOWN_DEPTH
    depth_code = np.log(depth / _SMALLEST_DEPTH) * _DEPTH_STEPS
    window_code = window * _LARGEST_CODE
    codes = np.stack([depth_code, window_code])
    np.rint(codes, out=codes)
    np.clip(codes, 0, _LARGEST_CODE, out=codes)
    return codes.astype(np.uint16)


def look_up(codes: Array, rows: Array, period: Array, duration: Array) -> tuple[Array, Array]:
    """Depth (ppm) and window of the stars codes[rows], at (stars, n) periods (d) and durations (h).

    `codes` has the shape (cached stars, 2, durations, periods). The codes are linear in period between the nodes, and
    the decoded values linear in duration.
    """
    period_node, along_period = _bracket(period, PERIODS)
    duration_node, along_duration = _bracket(duration, np.array(DURATIONS))
    stars = rows[:, None]
    depth = np.zeros(period.shape)
    window = np.zeros(period.shape)
    for step, weight in enumerate([1 - along_duration, along_duration]):
        below = codes[stars, :, duration_node + step, period_node].astype(float)
        above = codes[stars, :, duration_node + step, period_node + 1].astype(float)
        code = below + along_period[..., None] * (above - below)
        depth += weight * _SMALLEST_DEPTH * np.exp(code[..., 0] / _DEPTH_STEPS)
        window += weight * code[..., 1] / _LARGEST_CODE
    return depth, window


def sample(star_id: int, content: bytes, kind: str) -> Array:
    """One file's depths (ppm) or windows at the tabulated periods nearest to `PERIODS`, shape (durations, periods).

    The layout is checked card by card and not left to astropy, which takes ten times as long as all the rest.
    """
    if not content.startswith(FITS_SIGNATURE):
        raise ValueError(f"the {kind} file is not FITS")
    cards, offset = _header(content, 0, kind)
    kepler_id = cards.get("KEPLERID", "")
    if not kepler_id.isdigit() or int(kepler_id) != star_id:
        raise ValueError(f"the {kind} file has KEPLERID {cards.get('KEPLERID')}")
    values = np.empty((len(DURATIONS), len(PERIODS)), np.float32)
    for index, hours in enumerate(DURATIONS):
        cards, offset = _header(content, offset, kind)
        where = f"the {hours} h table of the {kind} file"
        if not _has_two_plain_columns(cards, COLUMNS[kind]):
            raise ValueError(f"{where} is not two 32-bit columns, PERIOD and {COLUMNS[kind]}")
        if float(cards.get("TDUR", "nan")) != hours:
            raise ValueError(f"{where} has TDUR {cards.get('TDUR')}")
        rows = int(cards.get("NAXIS2", "0"))
        if rows < 1 or offset + _ROW_BYTES * rows > len(content):
            raise ValueError(f"{where} is empty or cut off")
        table = np.frombuffer(content, ">f4", 2 * rows, offset).astype(np.float32).reshape(rows, 2)
        if not _on_first_use(_is_possible)(table, kind == "window"):
            raise ValueError(f"{where} has periods out of order or impossible values")
        _on_first_use(_take_nearest)(table, PERIODS, values[index])
        offset += _padded(_ROW_BYTES * rows)
    return values


def _header(content: bytes, offset: int, kind: str) -> tuple[dict[str, str], int]:
    """A header's values, and where its data start."""
    header = _HEADER.match(content, offset)
    if not header:
        raise ValueError(f"the {kind} file is cut off")
    starts = range(offset, header.end(1), _CARD_BYTES)
    cards = (_CARD.match(content, start, start + _CARD_BYTES) for start in starts)
    values = {card[1].decode(): card[2].decode("latin-1") for card in cards if card}
    return values, _padded(header.end())


def _has_two_plain_columns(cards: dict[str, str], column: str) -> bool:
    layout = {"XTENSION": "BINTABLE", "NAXIS1": str(_ROW_BYTES), "PCOUNT": "0", "TTYPE1": "PERIOD", "TTYPE2": column}
    single_precision = {cards.get("TFORM1"), cards.get("TFORM2")} <= {"E", "1E"}
    return layout.items() <= cards.items() and single_precision and _SCALING_CARDS.isdisjoint(cards)


def _padded(size: int) -> int:
    return ceil(size / _RECORD_BYTES) * _RECORD_BYTES


def _bracket(values: Array, nodes: Array) -> tuple[Array, Array]:
    """The node below each value and the share of the way to the next, held at the two ends."""
    position = np.interp(values, nodes, np.arange(len(nodes)))
    below = np.minimum(position.astype(int), len(nodes) - 2)
    return below, position - below


@cache
def _on_first_use(loop: Callable[..., Any]) -> Callable[..., Any]:
    """The compiled loop. A run that reads no file does not wait for numba."""
    return compiled()(loop)


def _is_possible(table: Array, is_window: bool) -> bool:
    """Whether (period, value) rows have rising periods, and windows from 0 to 1 or depths that are not negative."""
    possible = table[0, 0] > 0 and np.isfinite(table[-1, 0])
    for row in range(1, len(table)):
        possible &= table[row, 0] >= table[row - 1, 0]
    for row in range(len(table)):
        value = table[row, 1]
        if is_window:
            possible &= (value >= 0) & (value <= _LARGEST_WINDOW)
        else:
            # A depth that is not finite is merely unknown.
            possible &= not -np.inf < value < 0
    return possible


def _take_nearest(table: Array, periods: Array, out: Array) -> None:
    """Fill `out` with the value of the (period, value) row that is nearest to each of `periods`."""
    row = 0
    for node in range(len(periods)):
        while row + 1 < len(table):
            midpoint = (np.float64(table[row, 0]) + table[row + 1, 0]) / 2
            if midpoint >= periods[node]:
                break
            row += 1
        value = table[row, 1]
        out[node] = value if np.isfinite(value) else _UNKNOWN_DEPTH
