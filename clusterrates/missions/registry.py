"""The built-in missions by name, and the making of any mission from what a config or a caller gives."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from clusterrates.arrays import Array
from clusterrates.config.files import validated
from clusterrates.config.mission import EfficiencySettings, MissionSettings
from clusterrates.errors import InputError
from clusterrates.kepler.mission import dr25
from clusterrates.missions.k2 import k2
from clusterrates.transit import curves
from clusterrates.transit.efficiency import EfficiencyCurve
from clusterrates.transit.mission import Mission

MISSIONS: dict[str, Callable[[], Mission]] = {
    "kepler": dr25,
    "k2": k2,
}
_CURVES: dict[str, Callable[..., Array]] = {
    "logistic": curves.logistic,
    "gamma": curves.gamma,
    "points": curves.through_points,
}


def build_mission(given: Mission | MissionSettings | Mapping[str, Any] | str, key: str = "mission") -> Mission:
    """The mission of a name, or of a config's table. `key` names it in an error."""
    if isinstance(given, Mission):
        return given
    settings = validated(TypeAdapter(MissionSettings), {"base": given} if isinstance(given, str) else given, key)
    constants = settings.model_dump(exclude={"base", "noise", "efficiency"}, exclude_none=True)
    if settings.noise:
        by_duration = sorted(settings.noise.items(), key=lambda column: column[1])
        constants["noise_columns"], constants["noise_durations"] = zip(*by_duration, strict=True)
    if settings.efficiency:
        constants["efficiency"] = _curve(settings.efficiency)
    if settings.base is None:
        return Mission(name=constants.pop("name", "The mission"), **constants)
    if settings.base not in MISSIONS:
        raise InputError(f"{key}: expected {', '.join(MISSIONS)} or a table of constants, got {settings.base!r}.")
    return replace(MISSIONS[settings.base](), **constants)


def _curve(settings: EfficiencySettings) -> EfficiencyCurve:
    ((form, parameters),) = settings.model_dump(exclude_none=True).items()
    return EfficiencyCurve.of(partial(_CURVES[form], **parameters))
