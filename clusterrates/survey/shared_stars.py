"""Keeps a star that two surveys searched from counting twice.

Its planets would be the same in both, so the two searches are not independent. It stays in one of them.
"""

from collections.abc import Callable, Mapping
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammainc

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.errors import InputError
from clusterrates.survey.survey import Survey
from clusterrates.tables.stars import ids_as_text

# tell(survey that loses them, survey that keeps them, the stars' ids)
Tell = Callable[[str, str, pd.Index], None]

# Two measurements of one planet differ by less than these, in the logarithms of its orbit and its size. Orbits
# from transits agree far better than others, and then show even in a crowded catalog.
_ALIKE = np.array([[0.0005, 0.35], [0.01, 0.35]])
# Pairs that are this many times farther apart in orbit show how many are alike by chance.
_WIDER = 25
_TOO_RARE = 1e-5


def without_shared_stars(surveys: Mapping[str, Survey], domain: Region, tell: Tell) -> dict[str, Survey]:
    """The surveys, with each shared star left to the earlier one or, if the later cannot give it up, to that."""
    parts = dict(surveys)
    for earlier, later in combinations(parts, 2):
        shared = _known_stars(parts[earlier]).intersection(_known_stars(parts[later]))
        if shared.empty:
            continue
        able = [
            (loser, keeper)
            for loser, keeper in ((later, earlier), (earlier, later))
            if _can_lose(parts[loser], parts[keeper])
        ]
        described = (
            f"In the joint fit, {earlier} and {later} share {len(shared):,} stars, such as {', '.join(shared[:3])}"
        )
        if not able:
            raise InputError(
                f"{described}, which would count twice. To leave them out of one survey, it needs injections or a grid "
                "for each star, and the other its table of stars. If they are different stars, give them other ids."
            )
        loser, keeper = able[0]
        is_kept = ~ids_as_text(parts[loser].stars["star_id"]).isin(shared)  # type: ignore[index]
        if not is_kept.any():
            raise InputError(
                f"{described}: all that {loser} has. Leave it out or, if they are different stars, give them other ids."
            )
        parts[loser] = parts[loser].of_stars(is_kept)
        tell(loser, keeper, shared)
    _refuse_shared_planets(parts, domain)
    return parts


def _known_stars(survey: Survey) -> pd.Index:
    """The ids of the searched stars or, if those are not listed, of the hosts."""
    table = survey.candidates if survey.stars is None else survey.stars
    return ids_as_text(table.get("star_id", pd.Series())).unique().difference([""])


def _can_lose(loser: Survey, keeper: Survey) -> bool:
    """The keeper must list all of its stars: leaving out only its hosts would lower the loser's rate."""
    return loser.source.has_each_star and keeper.stars is not None


def _refuse_shared_planets(parts: Mapping[str, Survey], domain: Region) -> None:
    """Stars that have other ids in each survey, or none, may still show by the planets that both list."""
    orbit, size = domain
    planets = {name: part.candidates.dropna(subset=[orbit, size]) for name, part in parts.items()}
    for ((name, own), (other_name, others)), widths in product(combinations(planets.items(), 2), _ALIKE):
        places = [np.log(table[[orbit, size]].to_numpy(float)) for table in (own, others)]
        alike, by_chance = _alike_pairs(places[0], places[1], widths)
        # The chance of so many or more, in a Poisson distribution.
        if alike and gammainc(alike, by_chance) < _TOO_RARE:
            distance, partner = _tree(places[1], widths).query(places[0] / widths, p=np.inf)
            closest = distance.argmin()
            example = f"{own['event_id'].iloc[closest]} and {others['event_id'].iloc[partner[closest]]}"
            raise InputError(
                f"In the joint fit, {name} and {other_name} seem to list the same planets: {alike} pairs, such as "
                f"{example}, agree in {orbit} and {size}, where chance would give {by_chance:,.1f}. Their stars would "
                "count twice. Give a star the same star_id in both, and one of them injections or a grid for each star."
            )


def _alike_pairs(first: Array, second: Array, widths: Array) -> tuple[int, float]:
    """How many pairs of one planet from each survey are alike, and how many chance would give.

    The planets are logarithms, of shape (planets, 2), and are alike if they differ by less than `widths`.
    """

    def pairs(some: Array, others: Array, within: Array) -> int:
        return int(_tree(some, within).count_neighbors(_tree(others, within), 1, p=np.inf))

    if min(len(first), len(second)) < 2:
        return 0, 0.0
    alike = pairs(first, second, widths)
    from_neighbours = (pairs(first, second, widths * (_WIDER, 1)) - alike + 1) / (_WIDER - 1)
    # Rounded orbits make alike pairs by themselves. They show as equal orbits within each survey.
    equal = [pairs(own, own, widths * (1e-6, 1)) - len(own) for own in (first, second)]
    return alike, max(from_neighbours, float(np.sqrt(equal[0] * equal[1])))


def _tree(places: Array, widths: Array) -> Any:
    # Imported here, since it is slow to import and only joint fits need it.
    from scipy.spatial import KDTree

    return KDTree(places / widths)
