"""Which events enter the vetting fits, and so which planets the fits can speak for."""

from dataclasses import dataclass, field

from clusterrates.errors import InputError
from clusterrates.vetting import paper

Limits = tuple[float, float]

# A domain may reach a little beyond the last event, and start this many days before the first.
LEAST_SHARE_REACHED = 0.9
_GREATEST_GAP = 20.0


@dataclass(frozen=True)
class Ranges:
    """The periods (d) and pipeline radii (Earth radii) of the events in the fits. With no radii, every radius counts.

    `found_periods` gives, for each kind of event that is plentiful, the shortest and longest period among them.
    """

    injection_periods: Limits = paper.COMPLETENESS_CELLS.periods
    false_alarm_periods: Limits = paper.FALSE_ALARM_CELLS.periods
    event_radii: Limits | None = paper.EVENT_RADII
    found_periods: dict[str, Limits] = field(default_factory=dict)

    def check_covers(self, periods: Limits, radii: Limits) -> None:
        """Refuse periods (d) or radii (Earth radii) that the fits or their events do not reach.

        Outside its range a surface can be wrong by a factor of two.
        """
        needs = {"injection_periods": periods, "false_alarm_periods": periods, "event_radii": radii}
        for key, (low, high) in needs.items():
            covered = getattr(self, key)
            if covered is not None and (low < covered[0] or high > covered[1]):
                raise InputError(
                    f"the vetting fits cover {covered[0]:g} to {covered[1]:g} (method.{key}), and the analysis needs "
                    f"{low:g} to {high:g}. Narrow the domain, or fit the surfaces to events over a wider range."
                )
        for events, (shortest, longest) in self.found_periods.items():
            if longest < LEAST_SHARE_REACHED * periods[1] or shortest > periods[0] + _GREATEST_GAP:
                raise InputError(
                    f"the periods of {events} run from {shortest:.4g} to {longest:.4g} d, and the analysis needs "
                    f"{periods[0]:g} to {periods[1]:g} d. Narrow the domain."
                )
