"""Events as the rules see them: as measured, or perturbed in many draws.

A comparison gives an *outcome* with one row an event: booleans (events, 1) as measured, and words (events, words) with
one bit a draw when perturbed. Both combine with &, | and ~, so one set of rules serves dispositions and scores.
"""

from collections.abc import Mapping
from functools import cached_property
from math import ceil
from zlib import crc32

import numpy as np
from scipy.special import ndtr

from clusterrates.arrays import Array
from clusterrates.kepler.robovetter import kernels
from clusterrates.kepler.robovetter.kernels import DRAWS_A_WORD, EVERY_DRAW, HOURS_A_DAY, NO_DRAW
from clusterrates.kepler.robovetter.scatter import ERROR_COLUMNS, POWER_LAWS, scatter

_EPHEMERIS = ("period", "epoch", "duration")


class Measured:
    """Events with their metrics as measured."""

    words = 1

    def __init__(self, values: Mapping[str, Array]) -> None:
        self.values = values
        self.count = len(values["period"])
        # Shape (6, events): period (d), epoch (d) and duration (h), then their errors.
        self.ephemeris = np.zeros((6, self.count))
        self.ephemeris[:3] = [values[name] for name in _EPHEMERIS]

    def __getitem__(self, name: str) -> Array:
        """A column as measured. Only for metrics that no draw perturbs."""
        return self.values[name]

    def holds(self, condition: Array) -> Array:
        """The outcome of a condition that is the same in every draw."""
        return condition.astype(bool, copy=False)[:, None]

    def never(self) -> Array:
        """A new outcome that holds for no event."""
        return np.zeros((self.count, self.words), bool)

    def above(self, name: str, limit: float | Array) -> Array:
        """Whether the metric is above a limit, which is one number or one for each event."""
        return self._exceeds(name, 1, limit)

    def below(self, name: str, limit: float | Array) -> Array:
        """Whether the metric is below a limit, which is one number or one for each event."""
        return self._exceeds(name, -1, limit)

    def centroid_offset(self) -> Array:
        """Whether the centroid test puts the signal on another star."""
        return self.holds(self["cent_disp"])

    def within_durations(self, phase: Array, durations: float) -> Array:
        """Whether this share of the period is less than so many transit durations."""
        return self.holds(phase * self["period"] < durations * self["duration"] / HOURS_A_DAY)

    def compare(self, earlier: Array, later: Array) -> Array:
        """The fields of `systems.Relations` for these pairs of events, shape (5, pairs, words)."""
        return self._compare(np.zeros(self.count, np.uint64), earlier, later, draws_per_word=1).astype(bool)

    def _exceeds(self, name: str, sign: int, limit: float | Array) -> Array:
        """Whether the metric is past the limit, upwards for a `sign` of 1 and downwards for -1."""
        return self.holds(self[name] > limit if sign > 0 else self[name] < limit)

    def _compare(self, keys: Array, earlier: Array, later: Array, draws_per_word: int) -> Array:
        out = np.empty((5, len(earlier), self.words), np.uint64)
        if len(earlier):
            kernels.draw_pairs(keys, self.ephemeris, kernels.QUANTILES, earlier, later, draws_per_word, out)
        return out


class Perturbed(Measured):
    """Events in `draws` random draws, which depend only on the seed, the star and the planet number."""

    def __init__(self, values: Mapping[str, Array], draws: int, seed: int) -> None:
        super().__init__(values)
        self.draws = draws
        self.words = ceil(draws / DRAWS_A_WORD)
        self.ephemeris[3:] = [scatter(values, name)[0] for name in _EPHEMERIS]
        self._keys = np.zeros(self.count, np.uint64)
        for label in (seed, values["star_id"], values["planet_number"]):
            self._keys = kernels.subkeys(self._keys, label)

    def holds(self, condition: Array) -> Array:
        """The outcome of a condition that is the same in every draw: one word, which stands for all."""
        return np.where(super().holds(condition), EVERY_DRAW, NO_DRAW)

    def never(self) -> Array:
        """A new outcome that holds in no draw."""
        return np.zeros((self.count, self.words), np.uint64)

    def centroid_offset(self) -> Array:
        """The centroid test is drawn anew, and passed with the probability `cent_score`."""
        return ~self._lowest_draws("cent_disp", self["cent_score"].clip(0, 1))

    def within_durations(self, phase: Array, durations: float) -> Array:
        """Whether this share of each draw's period is less than so many of its transit durations."""
        return self._timing_below(phase, -durations / HOURS_A_DAY, 0.0)

    def compare(self, earlier: Array, later: Array) -> Array:
        """The fields of `systems.Relations` for each draw of these pairs of events, shape (5, pairs, words)."""
        return self._compare(self._ephemeris_keys, earlier, later, draws_per_word=DRAWS_A_WORD)

    def share(self, outcome: Array) -> Array:
        """The share of draws in which the outcome holds, for each event."""
        spare_bits = DRAWS_A_WORD * self.words - self.draws
        used = np.full(self.words, EVERY_DRAW)
        used[-1] >>= np.uint64(spare_bits)
        return np.bitwise_count(outcome & used).sum(axis=1) / self.draws

    def _exceeds(self, name: str, sign: int, limit: float | Array) -> Array:
        if name == "period":
            return self._timing_below(np.full(self.count, -float(sign)), 0.0, -sign * float(limit))
        if name not in POWER_LAWS and name not in ERROR_COLUMNS:
            return super()._exceeds(name, sign, limit)
        gap = limit - self[name]
        upward, downward = scatter(self.values, name)
        limit_is_upward = gap >= 0 if sign > 0 else gap > 0
        sigma = np.where(limit_is_upward, upward, downward)
        # A draw that is given no scatter stays exactly on a limit that it starts on, and so does not exceed it.
        gap_in_sigmas = np.nan_to_num(gap / sigma, nan=sign * np.inf)
        under_the_limit = self._lowest_draws(name, ndtr(gap_in_sigmas))
        return ~under_the_limit if sign > 0 else under_the_limit

    def _stream(self, name: str) -> Array:
        """Each event's key for the draws of this metric."""
        return kernels.subkeys(self._keys, crc32(name.encode()))

    @cached_property
    def _ephemeris_keys(self) -> Array:
        return self._stream("ephemeris")

    def _lowest_draws(self, name: str, probability: Array) -> Array:
        """Whether the metric's draw lies in this lowest share of its distribution."""
        levels = np.rint(probability * kernels.LEVELS).astype(np.int64)
        out = np.empty((self.count, self.words), np.uint64)
        kernels.draw_below(self._stream(name), levels, out)
        return out

    def _timing_below(self, slopes: Array, duration_slope: float, limit: float) -> Array:
        """Whether slope × period (d) + duration_slope × duration (h) is below the limit."""
        keys = self._ephemeris_keys
        out = np.empty((self.count, self.words), np.uint64)
        kernels.draw_timing_below(keys, self.ephemeris, kernels.QUANTILES, slopes, duration_slope, limit, out)
        return out
