"""The compiled loops. Each answers one question for many draws, with 64 draws to a word, one a bit.
A `table` of ephemerides has the shape (6, events): period (d), epoch (d) and duration (h), then their errors.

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
HOURS_A_DAY = 24

DRAWS_A_WORD = 64
EVERY_DRAW = np.uint64(2**DRAWS_A_WORD - 1)
NO_DRAW = np.uint64(0)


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
            below = NO_DRAW
            if level == LEVELS:
                below = EVERY_DRAW
            elif level > 0:
                # Compare 64 random integers with `level` at once, from the leading bit down until none is tied.
                tied = EVERY_DRAW
                for place in range(LEVEL_BITS - 1, -1, -1):
                    draw_has_zero = _hash(keys[event], np.uint64(word * LEVEL_BITS + place))
                    level_has_one = EVERY_DRAW if (level >> place) & 1 else NO_DRAW
                    below |= tied & draw_has_zero & level_has_one
                    tied &= draw_has_zero ^ level_has_one
                    if tied == NO_DRAW:
                        break
            out[event, word] = below


@compiled()
def _draw_ephemeris(key: np.uint64, draw: int, row: tuple[float, ...], quantiles: Array) -> tuple[float, float, float]:
    """Period, epoch and duration in one draw. Each takes its quantile from another part of one hash."""
    period, epoch, duration, period_error, epoch_error, duration_error = row
    lowest_bits = np.uint64(LEVELS - 1)
    bits = _hash(key, np.uint64(draw))
    # The period is drawn again until it is positive.
    while True:
        drawn_period = period + period_error * quantiles[bits & lowest_bits]
        if drawn_period > 0:
            break
        bits = _hash(bits, np.uint64(1))
    drawn_epoch = epoch + epoch_error * quantiles[(bits >> np.uint64(LEVEL_BITS)) & lowest_bits]
    drawn_duration = duration + duration_error * quantiles[bits >> np.uint64(64 - LEVEL_BITS)]
    return drawn_period, drawn_epoch, drawn_duration


@compiled()
def _row(table: Array, event: int) -> tuple[float, ...]:
    return table[0, event], table[1, event], table[2, event], table[3, event], table[4, event], table[5, event]


@compiled()
def _bit(holds: bool, place: int) -> np.uint64:
    """A word whose bit at `place` says whether something holds."""
    return np.uint64(holds) << np.uint64(place)


@compiled()
def draw_timing_below(
    keys: Array, table: Array, quantiles: Array, slopes: Array, duration_slope: float, limit: float, out: Array
) -> None:
    """Set the bits of `out` (events, words) where slope × period + duration_slope × duration < limit."""
    for event in range(len(keys)):
        row = _row(table, event)
        period, _, duration, period_error, _, duration_error = row
        slope = slopes[event]
        margin = limit - slope * period - duration_slope * duration
        greatest_shift = REACH * (abs(slope) * period_error + abs(duration_slope) * duration_error)
        if abs(margin) >= greatest_shift:
            out[event] = EVERY_DRAW if margin > 0 else NO_DRAW
            continue
        for word in range(out.shape[1]):
            below = NO_DRAW
            for bit in range(DRAWS_A_WORD):
                period, _, duration = _draw_ephemeris(keys[event], DRAWS_A_WORD * word + bit, row, quantiles)
                below |= _bit(slope * period + duration_slope * duration < limit, bit)
            out[event, word] = below


@compiled()
def draw_pairs(
    keys: Array, table: Array, quantiles: Array, earlier: Array, later: Array, draws_per_word: int, out: Array
) -> None:
    """Compare the ephemerides of pairs of events. `out` (5, pairs, words) gets the fields of `systems.Relations`."""
    for pair in range(len(earlier)):
        earlier_row = _row(table, earlier[pair])
        later_row = _row(table, later[pair])
        earlier_key = keys[earlier[pair]]
        later_key = keys[later[pair]]
        for word in range(out.shape[2]):
            match = multiple = later_is_shorter = apart = overlap = NO_DRAW
            for bit in range(draws_per_word):
                draw = DRAWS_A_WORD * word + bit
                period, epoch, duration = _draw_ephemeris(earlier_key, draw, earlier_row, quantiles)
                later_period, later_epoch, _ = _draw_ephemeris(later_key, draw, later_row, quantiles)
                short = min(period, later_period)
                long = max(period, later_period)
                ratio = np.rint(long / short)
                if abs(long / short - ratio) >= MATCH_TOLERANCE:
                    continue
                # The offset (d) between the two events' transits, at the start and at the end of the mission.
                start = epoch - later_epoch if period < later_period else later_epoch - epoch
                start -= short * np.rint(start / short)
                end = start + np.floor(MISSION_DAYS / long) * (ratio * short - long)
                closest = min(abs(start), abs(end))
                width = WIDTH_IN_DURATIONS * duration / HOURS_A_DAY
                match |= _bit(True, bit)
                multiple |= _bit(ratio >= 2, bit)
                later_is_shorter |= _bit(later_period < period, bit)
                apart |= _bit((closest > width) & (start * end > 0), bit)
                overlap |= _bit((closest < width) | (start * end < 0), bit)
            for field, outcome in enumerate((match, multiple, later_is_shorter, apart, overlap)):
                out[field, pair, word] = outcome
