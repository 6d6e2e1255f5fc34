"""The rules between the events of one star. Events are ordered by star and planet number, never by row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clusterrates.arrays import Array
from clusterrates.kepler.robovetter.kernels import MATCH_TOLERANCE, REACH
from clusterrates.kepler.robovetter.trials import Measured


class Relations(NamedTuple):
    """Outcomes for pairs of events. Each is false unless the periods match."""

    match: Array  # one period is a whole multiple of the other
    multiple: Array  # of two or more
    later_is_shorter: Array
    apart: Array  # the transits stay clear of each other throughout the mission
    overlap: Array  # they come close, or cross


class Systems:
    """Which events follow which on the same star, and how the ephemerides of those pairs compare."""

    def __init__(self, events: Measured, order: Array) -> None:
        """`order` sorts the events by star and planet number."""
        self._events, self._order = events, order
        stars = events["star_id"][order]
        self._rank = np.arange(len(order)) - np.searchsorted(stars, stars)

        # Pairs are grouped by the later event's rank, then the earlier one's, so that no group holds an event twice.
        groups = [
            _possible_matches(events, order[places - rank + earlier_rank], order[places])
            for rank, places in self._places()
            for earlier_rank in range(rank)
        ]
        earlier, later = np.concatenate([np.empty((2, 0), np.intp), *groups], axis=1)
        edges = np.cumsum([group.shape[1] for group in groups], dtype=int)
        outcomes = np.split(events.compare(earlier, later), edges, axis=1)
        self._groups = [(group[0], group[1], Relations(*part)) for group, part in zip(groups, outcomes, strict=False)]

    def has_secondary(self) -> Array:
        """Whether a later event looks like this one's secondary eclipse."""
        found = self._events.never()
        for earlier, _, relations in self._groups:
            found[earlier] |= relations.multiple | relations.apart
        return found

    def inherited_tests(self, not_transit_like: Array, eclipsing: Array) -> tuple[Array, Array, Array]:
        """IS_SEC_TCE, SAME_NTL_PERIOD and RESIDUAL_TCE, given what each event's other tests say about it."""
        secondary, same_period, residual, skip = (self._events.never() for _ in range(4))
        rejected = not_transit_like | self._events.never()
        groups = iter(self._groups)
        for rank, places in self._places():
            for _ in range(rank):
                earlier, later, relations = next(groups)
                secondary_like = (relations.multiple & relations.later_is_shorter) | relations.apart
                secondary[later] |= secondary_like & ~rejected[earlier] & eclipsing[earlier]
                undecided = ~(same_period[later] | residual[later])
                same_period[later] |= undecided & relations.match & rejected[earlier]
                residual[later] |= undecided & relations.overlap & ~rejected[earlier]
            # A star gets one secondary for each transit-like event.
            rows, previous = self._order[places], self._order[places - 1]
            skip[rows] = (secondary[previous] | skip[previous]) & rejected[previous]
            secondary[rows] &= ~skip[rows]
            rejected[rows] |= secondary[rows] | same_period[rows] | residual[rows]
        return secondary, same_period, residual

    def _places(self) -> Iterator[tuple[int, Array]]:
        """The places in `order` of all the stars' second events, then of their third, and so on."""
        for rank in range(1, self._rank.max(initial=0) + 1):
            yield rank, np.flatnonzero(self._rank == rank)


def _possible_matches(events: Measured, earlier: Array, later: Array) -> Array:
    """The pairs, shape (2, kept), whose period ratio can come near a whole number in some draw."""
    pairs = np.array([earlier, later])
    period, reach = events.ephemeris[0, pairs], REACH * events.ephemeris[3, pairs]
    low, high = np.maximum(period - reach, 0), period + reach
    least, greatest = low.max(axis=0) / high.min(axis=0), high.max(axis=0) / low.min(axis=0)
    return pairs[:, np.floor(greatest + 2 * MATCH_TOLERANCE) >= least - 2 * MATCH_TOLERANCE]
