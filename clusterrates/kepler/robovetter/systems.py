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


class _Pairs(NamedTuple):
    """Pairs of events on the same stars, as the rows of the earlier and of the later. No event is in two of them."""

    earlier: Array
    later: Array
    relations: Relations


class Systems:
    """Which events follow which on the same star, and how the ephemerides of those pairs compare.

    An event's rank is the number of events before it on its star. Every outcome has the shape (events, words).
    """

    def __init__(self, events: Measured, order: Array) -> None:
        """`order` sorts the events by star and planet number."""
        self._events = events
        self._order = order
        stars = events["star_id"][order]
        self._rank = np.arange(len(order)) - np.searchsorted(stars, stars)
        # By the later event's rank, then the earlier one's.
        self._pairs: dict[tuple[int, int], _Pairs] = {}
        for rank, places in self._places():
            for earlier_rank in range(rank):
                earlier, later = _possible_matches(events, order[places - rank + earlier_rank], order[places])
                self._pairs[rank, earlier_rank] = _Pairs(earlier, later, Relations(*events.compare(earlier, later)))

    def has_secondary(self) -> Array:
        """Whether a later event looks like this one's secondary eclipse."""
        found = self._events.never()
        for earlier, _, relations in self._pairs.values():
            found[earlier] |= relations.multiple | relations.apart
        return found

    def inherited_tests(self, not_transit_like: Array, eclipsing: Array) -> tuple[Array, Array, Array]:
        """IS_SEC_TCE, SAME_NTL_PERIOD and RESIDUAL_TCE, given what each event's other tests say about it."""
        secondary = self._events.never()
        same_period = self._events.never()
        residual = self._events.never()
        skip = self._events.never()
        rejected = self._events.never()
        rejected |= not_transit_like
        for rank, places in self._places():
            for earlier_rank in range(rank):
                earlier, later, relations = self._pairs[rank, earlier_rank]
                secondary_like = (relations.multiple & relations.later_is_shorter) | relations.apart
                secondary[later] |= secondary_like & ~rejected[earlier] & eclipsing[earlier]
                # The first earlier event that fits decides between these two.
                undecided = ~(same_period[later] | residual[later])
                same_period[later] |= undecided & relations.match & rejected[earlier]
                residual[later] |= undecided & relations.overlap & ~rejected[earlier]
            # A star gets one secondary for each transit-like event.
            rows = self._order[places]
            previous = self._order[places - 1]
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
    period = events.ephemeris[0, pairs]
    period_error = events.ephemeris[3, pairs]
    low = np.maximum(period - REACH * period_error, 0)
    high = period + REACH * period_error
    least_ratio = low.max(axis=0) / high.min(axis=0) - 2 * MATCH_TOLERANCE
    greatest_ratio = high.max(axis=0) / low.min(axis=0) + 2 * MATCH_TOLERANCE
    spans_a_whole_number = np.floor(greatest_ratio) >= least_ratio
    return pairs[:, spans_a_whole_number]
