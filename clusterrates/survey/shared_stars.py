"""Keeps a star that two surveys searched from counting twice.

Its planets would be the same in both, so the two searches are not independent. It stays in one of them.
"""

from collections.abc import Callable, Mapping
from itertools import combinations

import pandas as pd

from clusterrates.axes import Region
from clusterrates.errors import InputError
from clusterrates.survey.survey import Survey
from clusterrates.tables.stars import ids_as_text
from clusterrates.tables.twins import refuse_twins

# tell(survey that loses them, survey that keeps them, the stars' ids)
Tell = Callable[[str, str, pd.Index], None]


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
        described = f"The surveys {earlier} and {later} share {len(shared):,} stars, such as {', '.join(shared[:3])}"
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
    """Stars that have other ids in each survey, or none, may still show by a planet that both list."""
    orbit, size = domain
    planets = [
        part.candidates[[orbit, size]].assign(event_id=part.candidates["event_id"] + f" of {name}")
        for name, part in parts.items()
    ]
    refuse_twins(pd.concat(planets), (orbit, size), "The joint survey")
