"""A transit mission's constants, as a config gives them."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from clusterrates.config.fields import Count, Name, Number, Positive, Section, increasing

Chance = Annotated[Number, Field(ge=0, le=1)]


class Logistic(Section):
    """plateau / (1 + exp(−steepness × (MES − midpoint)))."""

    plateau: Chance
    steepness: Positive
    midpoint: Positive


class Gamma(Section):
    """plateau × the gamma distribution function of MES, with this shape and scale."""

    plateau: Chance
    shape: Positive
    scale: Positive


class Points(Section):
    """The chance `recovered` at each value of `mes`. It is linear between them, 0 before and held after."""

    mes: Annotated[tuple[Annotated[Number, Field(ge=0)], ...], Field(min_length=2), AfterValidator(increasing)]
    recovered: tuple[Chance, ...]

    @model_validator(mode="after")
    def _one_each(self) -> Self:
        if len(self.mes) != len(self.recovered):
            raise ValueError(f"expected {len(self.mes)} values of recovered, one for each mes")
        return self


class EfficiencySettings(Section):
    """The chance of recovering a transit against its expected MES, in one of three forms."""

    logistic: Logistic | None = None
    gamma: Gamma | None = None
    points: Points | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if sum(form is not None for _, form in self) != 1:
            raise ValueError("give one of logistic, gamma and points")
        return self


class MissionSettings(Section):
    """The built-in mission `base` with any constants changed or, with no base, a user's own. See `Mission`."""

    base: str | None = None
    name: Name | None = None
    baseline: Positive | None = None
    duty_cycle: Annotated[Positive, Field(le=1)] | None = None
    fewest_transits: Annotated[Count, Field(ge=1, le=20)] | None = None
    noise: Annotated[dict[str, Positive], Field(min_length=1)] | None = None
    efficiency: EfficiencySettings | None = None
    mes_correction: Positive | None = None
    longest_period: Positive | None = None
    limb_darkening: bool | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        lacking = [key for key in ("fewest_transits", "noise", "efficiency") if getattr(self, key) is None]
        if lacking and not self.base:
            raise ValueError(f"a mission of your own needs {' and '.join(lacking)}")
        return self
