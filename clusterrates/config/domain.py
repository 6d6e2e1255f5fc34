"""Regions of a survey's two axes, as a config gives them."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from clusterrates.axes import KNOWN_AXES, USUAL_AXES, Region, can_name_an_axis, in_order
from clusterrates.config.fields import AxisSection, Count, Number, increasing

# No planet lies outside these, in days or in Earth radii, and a power law would overflow there.
Limit = Annotated[Number, Field(ge=1e-3, le=1e7)]
Limits = Annotated[tuple[Limit, Limit], AfterValidator(increasing)]
# Another axis may be a small ratio, such as of the planet's mass to its star's.
AnyLimit = Annotated[Number, Field(ge=1e-9, le=1e9)]
AnyLimits = Annotated[tuple[AnyLimit, AnyLimit], AfterValidator(increasing)]
Nodes = Annotated[Count, Field(ge=8, le=400)]


class Box(AxisSection):
    """The limits of a named rate, by axis. An axis that is left out spans the domain."""

    period: Limits | None = None
    radius: Limits | None = None

    @classmethod
    def kind_of(cls, key: str, value: Any) -> Any:
        """Any other pair of numbers is an axis's limits."""
        return AnyLimits if can_name_an_axis(key) and isinstance(value, list | tuple) else None

    @property
    def region(self) -> dict[str, tuple[float, float]]:
        """The limits by axis, with the orbit first."""
        limits = {key: value for key, value in self if isinstance(value, tuple)}
        return {axis: limits[axis] for axis in in_order(limits)}


class Domain(Box):
    """The fitted limits of two axes, and the grid that covers them. `AXIS_nodes` is the number of nodes on one."""

    period: Limits | None = (50.0, 400.0)
    radius: Limits | None = (0.75, 2.5)
    spacing: Literal["log", "linear"] = "log"
    period_nodes: Nodes | None = None
    radius_nodes: Nodes | None = None

    @classmethod
    def of(cls, region: Region) -> Self:
        """The domain of a region that has been checked already."""
        return cls.model_construct(None, **dict.fromkeys(USUAL_AXES) | dict(region))

    @classmethod
    def kind_of(cls, key: str, value: Any) -> Any:
        """An axis's limits, or its number of nodes."""
        return Nodes if key.endswith("_nodes") else super().kind_of(key, value)

    @model_validator(mode="before")
    @classmethod
    def _usual_axes_give_way(cls, values: Any) -> Any:
        """The paper's limits are defaults only where no other axis is named. `false` removes an inherited axis."""
        if not isinstance(values, dict):
            return values
        removed = {axis: None for axis in USUAL_AXES if values.get(axis) is False}
        others = [key for key, value in values.items() if key not in USUAL_AXES and isinstance(value, list | tuple)]
        return (dict.fromkeys(USUAL_AXES) if others else {}) | values | removed

    @model_validator(mode="after")
    def _two_axes(self) -> Self:
        axes = list(self.region)
        if len(axes) != 2:
            misspelt = [
                close for axis in axes if axis not in KNOWN_AXES for close in get_close_matches(axis, KNOWN_AXES)
            ]
            advice = "Set an inherited one to false" if len(axes) > 2 else "Name the orbit's and the size's"
            advice = f"Did you mean {misspelt[0]}? {advice}" if misspelt else advice
            raise ValueError(f"expected two axes, got {', '.join(axes) or 'none'}. {advice}")
        for axis in self.by_axis("_nodes"):
            if axis not in axes:
                raise ValueError(f"{axis}_nodes names no axis of the domain, which has {' and '.join(axes)}")
        return self
