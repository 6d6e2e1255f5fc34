"""An entry under [models]."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from clusterrates.config.domain import Box
from clusterrates.config.fields import AxisSection, Interval, Number, Positive, Section, increasing, shorthand

Edges = Annotated[tuple[Positive, ...], Field(min_length=2, max_length=65), AfterValidator(increasing)]


class StellarTrend(Section):
    """A factor in one column of the star table, which is 1 at `reference`. That defaults to the Sun's value."""

    form: Literal["exponential", "power"]
    reference: Number | None = None


Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]


class Model(AxisSection):
    """`kind` is a built-in model's name, "FILE.py:CLASS" or, from Python, the class itself."""

    kind: Any = "power_law"
    period_edges: Edges | None = None
    radius_edges: Edges | None = None
    flat: bool | None = None
    priors: dict[str, Interval] = {}
    fixed: dict[str, Number] = {}
    stars: dict[Identifier, Annotated[StellarTrend, shorthand("form")]] = {}
    domain: Box | None = None

    @classmethod
    def kind_of(cls, key: str, value: Any) -> Any:
        """`AXIS_edges`."""
        return Edges if key.endswith("_edges") else None
