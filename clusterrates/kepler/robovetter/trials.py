"""Events as the rules see them: as measured, or perturbed in many draws.

A comparison gives an *outcome* with one row an event: booleans (events, 1) as measured, and words (events, words) with
one bit a draw when perturbed. Both combine with &, | and ~, so one set of rules serves dispositions and scores.
"""

from collections.abc import Mapping
from zlib import crc32

import numpy as np
from scipy.special import ndtr

from clusterrates.arrays import Array
from clusterrates.kepler.robovetter import kernels
from clusterrates.kepler.robovetter.scatter import ERROR_COLUMNS, POWER_LAWS, scatter

_EPHEMERIS = ("period", "epoch", "duration")


class Measured:
    """Events with their metrics as measured."""

    words = 1

    def __init__(self, values: Mapping[str, Array]) -> None:
        self.values = values
        self.count = len(values["period"])
        # Shape (6, events): period, epoch and duration, then their errors.
        self.ephemeris = np.zeros((6, self.count))
        self.ephemeris[:3] = [values[name] for name in _EPHEMERIS]

    def __getitem__(self, name: str) -> Array:
        """A column as measured. Only for metrics that no draw perturbs."""
        return self.values[name]

    def holds(self, condition: Array) -> Array:
        """The outcome of a condition that is the same in every draw."""
        return condition.astype(bool, copy=False)[:, None]

    def never(self) -> Array:
        return np.zeros((self.count, self.words), bool)

    def above(self, name: str, limit: float | Array) -> Array:
        return self._exceeds(name, 1, limit)

    def below(self, name: str, limit: float | Array) -> Array:
        return self._exceeds(name, -1, limit)

    def centroid_offset(self) -> Array:
        return self.holds(self["cent_disp"])

    def within_durations(self, phase: Array, durations: float) -> Array:
        """Whether this share of the period is less than so many transit durations."""
        return self.holds(phase * self["period"] < durations * self["duration"] / 24)

    def compare(self, earlier: Array, later: Array) -> Array:
        """The fields of `systems.Relations` for these pairs of events, shape (5, pairs, words)."""
        return self._compare(np.zeros(self.count, np.uint64), earlier, later, draws_per_word=1).astype(bool)

    def _exceeds(self, name: str, sign: int, limit: float | Array) -> Array:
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
        self.draws, self.words = draws, -(-draws // 64)
        self.ephemeris[3:] = [scatter(values, name)[0] for name in _EPHEMERIS]
        keys = np.zeros(self.count, np.uint64)
        for label in (seed, values["star_id"], values["planet_number"]):
            keys = kernels.subkeys(keys, label)
        self._keys = keys

    def holds(self, condition: Array) -> Array:
        return super().holds(condition) * kernels.EVERY_DRAW

    def never(self) -> Array:
        return np.zeros((self.count, self.words), np.uint64)

    def centroid_offset(self) -> Array:
        return ~self._lowest_draws("cent_disp", self["cent_score"].clip(0, 1))

    def within_durations(self, phase: Array, durations: float) -> Array:
        return self._timing_below(phase, -durations / 24, 0.0)

    def compare(self, earlier: Array, later: Array) -> Array:
        return self._compare(self._stream("ephemeris"), earlier, later, draws_per_word=64)

    def share(self, outcome: Array) -> Array:
        """The share of draws in which the outcome holds, for each event."""
        used = np.full(self.words, kernels.EVERY_DRAW)
        used[-1] >>= np.uint64(64 * self.words - self.draws)
        return np.bitwise_count(outcome & used).sum(axis=1) / self.draws

    def _exceeds(self, name: str, sign: int, limit: float | Array) -> Array:
        if name == "period":
            return self._timing_below(np.full(self.count, -float(sign)), 0.0, -sign * float(limit))
        if name not in POWER_LAWS and name not in ERROR_COLUMNS:
            return super()._exceeds(name, sign, limit)
        gap = limit - self[name]
        upward, downward = scatter(self.values, name)
        # A draw that is given no scatter stays exactly on a limit that it starts on, and so does not exceed it.
        sigma = np.where((gap > 0) | ((gap == 0) & (sign > 0)), upward, downward)
        lower = self._lowest_draws(name, ndtr(np.nan_to_num(gap / sigma, nan=sign * np.inf)))
        return ~lower if sign > 0 else lower

    def _stream(self, name: str) -> Array:
        return kernels.subkeys(self._keys, crc32(name.encode()))

    def _lowest_draws(self, name: str, probability: Array) -> Array:
        out = np.empty((self.count, self.words), np.uint64)
        kernels.draw_below(self._stream(name), np.rint(probability * kernels.LEVELS).astype(np.int64), out)
        return out

    def _timing_below(self, slopes: Array, duration_slope: float, limit: float) -> Array:
        out, keys = np.empty((self.count, self.words), np.uint64), self._stream("ephemeris")
        kernels.draw_timing_below(keys, self.ephemeris, kernels.QUANTILES, slopes, duration_slope, limit, out)
        return out
