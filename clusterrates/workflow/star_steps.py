"""The steps that split the sum over stars into blocks and add the blocks up."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from clusterrates.analysis.instellation import group_stars, sum_by_instellation
from clusterrates.analysis.samples import add_sums, sum_samples
from clusterrates.config.settings import HabitableZone
from clusterrates.loading.survey import StarSurvey
from clusterrates.populations.base import Points
from clusterrates.steps import Step, given, path
from clusterrates.tables.standard import CDPP, STARS
from clusterrates.transit.noise import NoiseSource

# Blocks do not depend on the number of workers, so neither do the sums.
BLOCK_STARS = 4096
_ADDED_AT_ONCE = 8


class StarSteps:
    def __init__(self, survey: StarSurvey) -> None:
        self.survey = survey

    @cached_property
    def _blocks(self) -> list[tuple[slice, Step, NoiseSource | None]]:
        stars, noise = self.survey.stars.table, self.survey.stars.noise
        # Every byte passes through the scheduler before any worker can start, and the sum is in single precision.
        needed = [name for name in (*STARS.required, "teff", *CDPP) if name in stars and name != "star_id"]
        stars = stars[needed].astype("float32").assign(star_id=stars["star_id"])
        rows = [slice(first, first + BLOCK_STARS) for first in range(0, len(stars), BLOCK_STARS)]
        return [
            (block, given("stars", stars[block]), noise.source(stars["star_id"][block].to_numpy()) if noise else None)
            for block in rows
        ]

    def by_period(self, name: str, nodes: Points) -> Step:
        """The sum on a period-radius grid, for all stars and for each subsample."""
        samples, mission = self.survey.stars.samples, self.survey.mission
        parts = [
            Step("block", sum_samples, stars, samples[rows], *nodes.values(), mission, noise, stored=False)
            for rows, stars, noise in self._blocks
        ]
        return _added(name, parts)

    def by_instellation(self, zone: HabitableZone, extrapolation: str) -> Step:
        groups, settings = group_stars(self.survey.stars.table), (zone, extrapolation, self.survey.mission)
        parts = [
            Step(
                "block",
                sum_by_instellation,
                stars,
                replace(groups, index=groups.index[rows]),
                *settings,
                noise,
                stored=False,
            )
            for rows, stars, noise in self._blocks
        ]
        return _added(f"instellation_{extrapolation}", parts)


def _added(name: str, parts: list[Step]) -> Step:
    """A tree of sums, so that no task holds many blocks. A large survey's branches are stored, to resume from."""
    level = 0
    while len(parts) > _ADDED_AT_ONCE:
        stored = len(parts) > 4 * _ADDED_AT_ONCE
        parts = [
            Step(path("work", "stars", name, f"{level}-{index}"), add_sums, *branch, stored=stored)
            for index, branch in enumerate(_in_groups(parts))
        ]
        level += 1
    return Step(path("stars", name), add_sums, *parts)


def _in_groups(parts: list[Step]) -> Iterator[list[Step]]:
    return (parts[first : first + _ADDED_AT_ONCE] for first in range(0, len(parts), _ADDED_AT_ONCE))
