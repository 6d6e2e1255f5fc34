"""A survey's axes and regions in the report's words. Their names and units are those of `clusterrates.axes`."""

from collections.abc import Mapping, Sequence

from clusterrates.axes import axis_named
from clusterrates.report import text

# A range for each axis: first the orbit's, then the size's. A record has lists where a survey has tuples.
Region = Mapping[str, Sequence[float]]


def label(axis: str) -> str:
    """For a figure's axis or a table's column, such as "Period (d)"."""
    return axis_named(axis).label


def span(axis: str, limits: Sequence[float]) -> str:
    """A range with the unit that its axis is labelled with, such as "50–400 d". With no unit, the axis is named."""
    name, _, unit = label(axis).removesuffix(")").partition(" (")
    return f"{text.span(limits)}\N{NO-BREAK SPACE}{unit}" if unit else f"{name} {text.span(limits)}"


def describe(region: Region) -> str:
    """A region in words, such as "50–400 d, 0.75–2.5 R⊕"."""
    return ", ".join(span(axis, limits) for axis, limits in region.items())
