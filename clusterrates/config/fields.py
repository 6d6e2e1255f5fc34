"""The kinds of value that settings have, and the base of every section."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)


def increasing(values: tuple[float, ...]) -> tuple[float, ...]:
    """The values, if each is greater than the last."""
    if any(low >= high for low, high in pairwise(values)):
        raise ValueError(f"expected increasing numbers, such as [low, high], got {list(values)}")
    return values


def shorthand(key: str) -> BeforeValidator:
    """Let a bare value stand for a table that has only this key."""
    return BeforeValidator(lambda value: value if isinstance(value, dict | BaseModel) else {key: value})


Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, Field(strict=True)]
ScoreCut = Annotated[Number, Field(ge=0, le=1)]
Range = Annotated[tuple[Positive, Positive], AfterValidator(increasing)]
Interval = Annotated[tuple[Number, Number], AfterValidator(increasing)]
Name = Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")]


class Section(BaseModel):
    """A table of a config: immutable, and with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _false_for_none(cls, value: Any, info: ValidationInfo) -> Any:
        """TOML has no null, so `false` turns off whatever is optional."""
        return None if value is False and cls.model_fields[str(info.field_name)].default is None else value


class AxisSection(Section):
    """A section that also takes keys which hold the name of any axis, such as `mass_edges`."""

    model_config = ConfigDict(extra="allow")

    @classmethod
    def kind_of(cls, key: str, value: Any) -> Any:
        """The type of the value of a key that is not a field, or None if there is no such key."""
        raise NotImplementedError

    def by_axis(self, ending: str) -> dict[str, Any]:
        """The values of the keys that have this ending, by the axis that stands before it."""
        return {key.removesuffix(ending): value for key, value in self if key.endswith(ending) and value is not None}

    @model_validator(mode="before")
    @classmethod
    def _typed_axis_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        typed = {}
        for key, value in values.items():
            if key in cls.model_fields:
                typed[key] = value
            elif value is not False:
                kind = cls.kind_of(str(key), value)
                # A bare Section has no keys, and so reports this one as unknown.
                checker: TypeAdapter[Any] = TypeAdapter(Section if kind is None else dict[str, kind])  # type: ignore[valid-type]
                typed |= checker.validate_python({key: value})
        return typed
