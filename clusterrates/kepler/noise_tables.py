"""Each star's one-sigma depth and window function (Burke & Catanzarite 2017, KSCI-19101), in compact form.

The files' 28 tables, each on its own periods, are sampled at the common `PERIODS` and coded in 16 bits.
"""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from clusterrates.arrays import Array, compiled
from clusterrates.tables.standard import DURATIONS

# Even in period, like the files' own, where gaps in the data carve structure into the window function. Every
# quarter of a day from 40 d on is a node, so look-ups on the paper's grid of 6.25 d need no interpolation.
PERIODS = np.concatenate(
    [np.geomspace(0.5, 40, 256, endpoint=False), np.arange(40, 120, 0.125), np.arange(120, 730.1, 0.25)]
)
COLUMNS = {"onesigdepth": "ONESIGDEP", "window": "WINFUNC"}
CODING = "one_sigma_depth = 0.1 exp(code / 3500) ppm; window = code / 65535"

_SMALLEST_DEPTH, _DEPTH_STEPS, _LARGEST_CODE = 0.1, 3500, 65535
_UNKNOWN_DEPTH = 1e5  # ppm, as in KeplerPORTs
_RECORD = 2880  # bytes; FITS headers and data are padded to it
_HEADER = re.compile(rb"((?:.{80}){1,720}?)END {77}", re.DOTALL)
_CARD = re.compile(rb"([\w-]+) *= *'?([^'/ ]*)")


def file_names(star_id: int) -> list[str]:
    return [f"kplr{star_id:09d}_dr25_{kind}.fits" for kind in COLUMNS]


def compact(star_id: int, depth_file: bytes, window_file: bytes) -> Array:
    """Codes of shape (2, durations, periods) from the content of a star's two files. ValueError says what is wrong."""
    depth = sample(star_id, depth_file, "onesigdepth")
    window = sample(star_id, window_file, "window")
    if ((depth == 0) & (window > 0)).any():
        raise ValueError("the onesigdepth file has a depth of zero")
    depth[depth == 0] = _UNKNOWN_DEPTH
    scaled = np.stack([np.log(depth / _SMALLEST_DEPTH) * _DEPTH_STEPS, window * _LARGEST_CODE])
    return np.rint(scaled, out=scaled).clip(0, _LARGEST_CODE, out=scaled).astype(np.uint16)


def look_up(codes: Array, rows: Array, period: Array, duration: Array) -> tuple[Array, Array]:
    """Depth (ppm) and window of the stars codes[rows], at (stars, n) periods (d) and durations (h)."""
    node, along_period = _bracket(period, PERIODS)
    pulse, along_duration = _bracket(duration, np.array(DURATIONS))
    depth, window = np.zeros(period.shape), np.zeros(period.shape)
    for step, weight in enumerate([1 - along_duration, along_duration]):
        low, high = (codes[rows[:, None], :, pulse + step, node + side].astype(float) for side in (0, 1))
        code = low + along_period[..., None] * (high - low)
        depth += weight * _SMALLEST_DEPTH * np.exp(code[..., 0] / _DEPTH_STEPS)
        window += weight * code[..., 1] / _LARGEST_CODE
    return depth, window


def sample(star_id: int, content: bytes, kind: str) -> Array:
    """One file's values at the tabulated periods nearest to `PERIODS`, for each duration.

    The layout is checked card by card and not left to astropy, which takes ten times as long as all the rest.
    """
    if not content.startswith(b"SIMPLE  ="):
        raise ValueError(f"the {kind} file is not FITS")
    cards, offset = _header(content, 0, kind)
    if not cards.get("KEPLERID", "").isdigit() or int(cards["KEPLERID"]) != star_id:
        raise ValueError(f"the {kind} file has KEPLERID {cards.get('KEPLERID')}")
    values = np.empty((len(DURATIONS), len(PERIODS)), np.float32)
    for index, hours in enumerate(DURATIONS):
        cards, offset = _header(content, offset, kind)
        where = f"the {hours} h table of the {kind} file"
        layout = [cards.get(name) for name in ("XTENSION", "NAXIS1", "PCOUNT", "TTYPE1", "TTYPE2")]
        layout += [cards.get(name, "").removeprefix("1") for name in ("TFORM1", "TFORM2")]
        scaled = cards.keys() & {"TSCAL1", "TSCAL2", "TZERO1", "TZERO2"}
        if layout != ["BINTABLE", "8", "0", "PERIOD", COLUMNS[kind], "E", "E"] or scaled:
            raise ValueError(f"{where} is not two 32-bit columns, PERIOD and {COLUMNS[kind]}")
        if float(cards.get("TDUR", "nan")) != hours:
            raise ValueError(f"{where} has TDUR {cards.get('TDUR')}")
        rows = int(cards.get("NAXIS2", "0"))
        if rows < 1 or offset + 8 * rows > len(content):
            raise ValueError(f"{where} is empty or cut off")
        table = np.frombuffer(content, ">f4", 2 * rows, offset).astype(np.float32).reshape(rows, 2)
        if not _compiled_nearest()(table, PERIODS, kind == "window", values[index]):
            raise ValueError(f"{where} has periods out of order or impossible values")
        offset += _padded(8 * rows)
    return values


def _header(content: bytes, offset: int, kind: str) -> tuple[dict[str, str], int]:
    """A header's values, and where its data start."""
    if not (header := _HEADER.match(content, offset)):
        raise ValueError(f"the {kind} file is cut off")
    cards = (_CARD.match(content, start, start + 80) for start in range(offset, header.end(1), 80))
    return {card[1].decode(): card[2].decode("latin-1") for card in cards if card}, _padded(header.end())


def _padded(size: int) -> int:
    return -(-size // _RECORD) * _RECORD


def _bracket(values: Array, nodes: Array) -> tuple[Array, Array]:
    """The node below each value and the share of the way to the next, held at the two ends."""
    position = np.interp(values, nodes, np.arange(len(nodes)))
    below = np.minimum(position.astype(int), len(nodes) - 2)
    return below, position - below


@cache
def _compiled_nearest() -> Callable[[Array, Array, bool, Array], bool]:
    """Made on first use, so that a run that reads no file does not wait for numba."""
    return compiled()(_nearest)


def _nearest(table: Array, periods: Array, is_window: bool, out: Array) -> bool:
    """Fill `out` from (period, value) rows, and say whether every row is possible."""
    sound = table[0, 0] > 0 and np.isfinite(table[-1, 0])
    for row in range(1, len(table)):
        sound &= table[row, 0] >= table[row - 1, 0]
    for row in range(len(table)):
        value = table[row, 1]
        sound &= (value >= 0) & (value <= 1.001) if is_window else not -np.inf < value < 0
    row = 0
    for node in range(len(periods)):
        while row + 1 < len(table) and np.float64(table[row, 0]) + table[row + 1, 0] < 2 * periods[node]:
            row += 1
        out[node] = table[row, 1] if np.isfinite(table[row, 1]) else _UNKNOWN_DEPTH
    return sound
