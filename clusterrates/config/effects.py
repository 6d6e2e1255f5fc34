"""What a transit search's completeness can allow for, beyond single stars with one planet on a circular orbit."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from clusterrates.config.fields import Number, Positive, Section

Share = Annotated[Number, Field(ge=0, le=1)]
# `true` stands for a table with every default.
SWITCH = BeforeValidator(lambda value: {} if value is True else value)


class Eccentricity(Section):
    """The distribution of all planets' eccentricities: a Beta's two shapes, or a Rayleigh's scale."""

    # With a smaller second shape, orbits that graze their stars would give most of the transits.
    beta: tuple[Positive, Annotated[Number, Field(ge=2)]] | None = None
    rayleigh: Annotated[Number, Field(gt=0, le=0.3)] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.beta is None) == (self.rayleigh is None):
            raise ValueError("give one of beta = [a, b] and rayleigh = scale")
        return self


class Orbits(Section):
    """Orbits are circular unless they have an `eccentricity`."""

    eccentricity: Eccentricity | None = None


class Companions(Section):
    """A `share` of the stars have an unresolved companion, of any mass up to their own.

    Its radius goes as its mass, and its light as the mass to `light_exponent`. It has `planets` times its primary's.
    """

    share: Share = 0.44
    planets: Annotated[Number, Field(ge=0, le=2)] = 1.0
    light_exponent: Annotated[Number, Field(ge=2, le=8)] = 3.5


class DetectionOrder(Section):
    """`later_share` of the transiting planets have a stronger signal beside them. By default the catalog tells."""

    later_share: Share | None = None


class Effects(Section):
    """The three sections of a config that change a transit search's completeness."""

    orbits: Orbits = Field(default_factory=Orbits)
    companions: Annotated[Companions | None, SWITCH] = None
    detection_order: Annotated[DetectionOrder | None, SWITCH] = None

    @property
    def effects(self) -> Effects:
        """These three alone, of a section that has other keys too."""
        return Effects(**{name: getattr(self, name) for name in Effects.model_fields})

    @property
    def without_each_effect(self) -> dict[str, Effects]:
        """By the name of each effect that is on, the effects without it."""
        turned_off: dict[str, dict[str, Any]] = {
            "eccentricity": {"orbits": Orbits()},
            "companions": {"companions": None},
            "detection_order": {"detection_order": None},
        }
        others = {name: self.effects.model_copy(update=change) for name, change in turned_off.items()}
        return {name: own for name, own in others.items() if own != self.effects}
