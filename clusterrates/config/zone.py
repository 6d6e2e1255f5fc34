"""The section [habitable_zone]."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clusterrates.axes import Region
from clusterrates.config.effects import SWITCH
from clusterrates.config.fields import Name, Number, Positive, Range, Section, shorthand
from clusterrates.config.model import Model

Extrapolation = Literal["modelled", "constant", "zero"]
_Error = Annotated[Number, Field(ge=0, le=0.2)]


class StellarScale(Section):
    """The fractional errors that all stars' radii, and all their temperatures, have in common."""

    radius: _Error = 0.04
    teff: _Error = 0.02


class ZoneRates(Section):
    """The radii and temperatures (K) of the quoted rate."""

    rate_radius: Range = (0.5, 1.5)
    rate_teff: Range = (4800.0, 6300.0)
    stellar_scale: Annotated[StellarScale | None, SWITCH] = None

    @model_validator(mode="after")
    def _within_kopparapu(self) -> Self:
        if self.rate_teff[0] < 2600 or self.rate_teff[1] > 7200:
            raise ValueError("rate_teff must lie within 2600 to 7200 K, where the zone's edges are defined")
        return self


class HabitableZone(ZoneRates):
    """The fitted instellations (Earth's) and radii, the model, and what completeness is beyond `longest_period` (d)."""

    instellation: Range = (0.2, 2.2)
    radius: Range = (0.5, 2.5)
    model: Annotated[Model, shorthand("kind")] = Field(default_factory=lambda: Model(kind="habitable_zone"))
    longest_period: Positive = 500.0
    extrapolations: Annotated[tuple[Extrapolation, ...], Field(min_length=1)] = ("constant", "zero")
    budget: bool = False
    other_models: dict[Name, Annotated[Model, shorthand("kind")]] = {}

    @property
    def region(self) -> Region:
        """The fitted domain."""
        return {"instellation": self.instellation, "radius": self.radius}

    @property
    def rates(self) -> ZoneRates:
        """What says which rate is quoted, and nothing else."""
        return ZoneRates(**{name: getattr(self, name) for name in ZoneRates.model_fields})

    @model_validator(mode="before")
    @classmethod
    def _own_kind_by_default(cls, values: object) -> object:
        if isinstance(values, dict) and isinstance(values.get("model"), dict):
            return values | {"model": {"kind": "habitable_zone"} | values["model"]}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.extrapolations)) < len(self.extrapolations):
            raise ValueError("extrapolations names one twice")
        if self.other_models and not self.budget:
            raise ValueError("other_models are for the budget; set budget = true")
        return self
