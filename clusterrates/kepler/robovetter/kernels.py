"""The compiled loops. Each answers one question for many draws, with 64 draws to a word, one a bit.

Random numbers are hashes (SplitMix64; Steele et al. 2014) of an event's key and a counter. So they do not depend on
which other events are present, and every question about one metric sees the same draws of it.
"""

from typing import Any

import numpy as np
from scipy.special import erfc, ndtri

from clusterrates.arrays import Array, compiled

# A draw is one of this many equally likely quantiles, which resolves a probability far finer than a score does.
LEVEL_BITS = 16
LEVELS = 1 << LEVEL_BITS
QUANTILES = ndtri((np.arange(LEVELS) + 0.5) / LEVELS).astype(np.float32)
REACH = float(QUANTILES[-1])

# Periods match when sqrt(2) erfcinv(distance of their ratio from a whole number) > 3.5.
MATCH_TOLERANCE = float(erfc(3.5 / np.sqrt(2)))
MISSION_DAYS = 1600.0
WIDTH_IN_DURATIONS = 2.5

EVERY_DRAW = np.uint64(2**64 - 1)


def _hashed(key: Any, counter: Any) -> Any:
    """Random bits from unsigned 64-bit integers, or arrays of them."""
    bits = key + counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def subkeys(keys: Array, labels: Array | int) -> Array:
    """Keys of independent streams, one for each key and whole-number label."""
    return _hashed(keys, np.atleast_1d(labels).astype(np.uint64))


_hash = compiled()(_hashed)


@compiled()
def draw_below(keys: Array, levels: Array, out: Array) -> None:
    """Set the bits of `out` (events, words) where the draw lies in the event's lowest `levels` quantiles."""
    for event in range(len(keys)):
        level = levels[event]
        for word in range(out.shape[1]):
            below, tied = np.uint64(0), EVERY_DRAW
            if level == LEVELS:
                below = EVERY_DRAW
            elif level > 0:
                # Compare 64 random integers with `level` at once, from the leading bit down until none is tied.
                for place in range(LEVEL_BITS - 1, -1, -1):
                    zeros = _hash(keys[event], np.uint64(word * LEVEL_BITS + place))
                    ones = np.uint64(-((level >> place) & 1))
                    below |= tied & zeros & ones
                    tied &= zeros ^ ones
                    if tied == 0:
                        break
            out[event, word] = below


@compiled()
def _draw_ephemeris(key: np.uint64, draw: int, row: tuple[float, ...], quantiles: Array) -> tuple[float, float, float]:
    """Period, epoch and duration in one draw. `row` holds their values, then their errors."""
    bits = _hash(key, np.uint64(draw))
    while True:
        period = row[0] + row[3] * quantiles[bits & np.uint64(LEVELS - 1)]
        if period > 0:
            break
        bits = _hash(bits, np.uint64(1))
    epoch = row[1] + row[4] * quantiles[(bits >> np.uint64(LEVEL_BITS)) & np.uint64(LEVELS - 1)]
    duration = row[2] + row[5] * quantiles[bits >> np.uint64(64 - LEVEL_BITS)]
    return period, epoch, duration


@compiled()
def _row(table: Array, event: int) -> tuple[float, ...]:
    return table[0, event], table[1, event], table[2, event], table[3, event], table[4, event], table[5, event]


@compiled()
def draw_timing_below(
    keys: Array, table: Array, quantiles: Array, slopes: Array, duration_slope: float, limit: float, out: Array
) -> None:
    """Set the bits of `out` (events, words) where slope × period + duration_slope × duration < limit."""
    for event in range(len(keys)):
        row, slope = _row(table, event), slopes[event]
        margin = limit - slope * row[0] - duration_slope * row[2]
        certain = abs(margin) >= REACH * (abs(slope) * row[3] + abs(duration_slope) * row[5])
        for word in range(out.shape[1]):
            below = EVERY_DRAW if certain and margin > 0 else np.uint64(0)
            for bit in range(0 if certain else 64):
                period, _, duration = _draw_ephemeris(keys[event], 64 * word + bit, row, quantiles)
                below |= np.uint64(slope * period + duration_slope * duration < limit) << np.uint64(bit)
            out[event, word] = below


@compiled()
def draw_pairs(
    keys: Array, table: Array, quantiles: Array, earlier: Array, later: Array, draws_per_word: int, out: Array
) -> None:
    """Compare the ephemerides of pairs of events. `out` (5, pairs, words) gets the fields of `systems.Relations`."""
    for pair in range(len(earlier)):
        first, second = _row(table, earlier[pair]), _row(table, later[pair])
        first_key, second_key = keys[earlier[pair]], keys[later[pair]]
        for word in range(out.shape[2]):
            match = multiple = shorter = apart = overlap = np.uint64(0)
            for bit in range(draws_per_word):
                period, epoch, duration = _draw_ephemeris(first_key, 64 * word + bit, first, quantiles)
                later_period, later_epoch, _ = _draw_ephemeris(second_key, 64 * word + bit, second, quantiles)
                short, long = min(period, later_period), max(period, later_period)
                ratio = np.rint(long / short)
                if abs(long / short - ratio) >= MATCH_TOLERANCE:
                    continue
                # The offset between the two events' transits, at the start and at the end of the mission.
                start = epoch - later_epoch if period < later_period else later_epoch - epoch
                start -= short * np.rint(start / short)
                end = start + np.floor(MISSION_DAYS / long) * (ratio * short - long)
                closest, width = min(abs(start), abs(end)), WIDTH_IN_DURATIONS * duration / 24
                place = np.uint64(bit)
                match |= np.uint64(1) << place
                multiple |= np.uint64(ratio >= 2) << place
                shorter |= np.uint64(later_period < period) << place
                apart |= np.uint64((closest > width) & (start * end > 0)) << place
                overlap |= np.uint64((closest < width) | (start * end < 0)) << place
            out[0, pair, word], out[1, pair, word], out[2, pair, word] = match, multiple, shorter
            out[3, pair, word], out[4, pair, word] = apart, overlap
