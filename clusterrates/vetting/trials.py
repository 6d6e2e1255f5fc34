"""The successes and failures that V, E and F are fitted to."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.method import Method
from clusterrates.errors import InputError
from clusterrates.vetting.paper import COMPLETENESS_CELLS, FALSE_ALARM_CELLS, Cells
from clusterrates.vetting.ranges import Limits, Ranges

FEWEST_EVENTS = 20
_OBSERVED_COLUMNS = ["event_id", "star_id", "period", "mes", "false_alarm"]


@dataclass(frozen=True)
class Trials:
    """Counts at points of period (d) and MES, each of shape (points,). A point with no trials only holds F <= E.

    Events that count several times raise the variance of the counts over a binomial's, by the factor `dispersion`.
    """

    period: Array
    mes: Array
    successes: Array
    total: Array
    dispersion: float = 1.0

    @property
    def failures(self) -> Array:
        """The trials at each point that did not succeed."""
        return self.total - self.successes

    def at(self, points: Array) -> Trials:
        """The trials at these indices, or where this mask is true."""
        return Trials(
            self.period[points], self.mes[points], self.successes[points], self.total[points], self.dispersion
        )


def accepted(judged: pd.DataFrame, score_cut: float) -> pd.Series:
    """Whether each event is a candidate. At a cut of zero no score is needed."""
    if score_cut == 0:
        return judged["passed"]
    return judged["passed"] & (judged["score"] >= score_cut)


def injection_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For V: how many recovered injections became candidates."""
    events = _within(judged, ["injected"], ranges.injection_periods, ranges.event_radii)
    trials = event_trials(events, accepted(events, score_cut), mes="expected_mes")
    return _enough(_placed(trials, method, ranges.injection_periods, COMPLETENESS_CELLS), "injected")


def counted_injection_trials(counts: pd.DataFrame, method: Method, ranges: Ranges) -> Trials:
    """For V, from cells that are already counted."""
    shortest, longest = ranges.injection_periods
    cells = counts[(counts["period_hi"] > shortest) & (counts["period_lo"] < longest)]
    if method.surfaces == "logistic":
        cells = cells[cells["expected_mes_lo"] < COMPLETENESS_CELLS.mes[1]]
    if method.fit_positions == "corners":
        period = cells["period_lo"]
        mes = cells["expected_mes_lo"]
    else:
        period = (cells["period_lo"] + cells["period_hi"]) / 2
        mes = (cells["expected_mes_lo"] + cells["expected_mes_hi"]) / 2
    columns = [period, mes, cells["passed"], cells["recovered"]]
    return _enough(Trials(*(column.to_numpy(float) for column in columns)), "injected")


def effectiveness_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For E: how many inverted and scrambled events, all of them false alarms, were rejected."""
    events = _within(judged, ["inverted", "scrambled"], ranges.false_alarm_periods, ranges.event_radii)
    weight = np.where(events["kind"] == "inverted", method.inverted_weight, 1)
    trials = event_trials(events, ~accepted(events, score_cut), weight=weight)
    trials = _enough(_placed(trials, method, ranges.false_alarm_periods, FALSE_ALARM_CELLS), "inverted and scrambled")
    return replace(trials, dispersion=float(np.average(weight, weights=weight)))


def observed_events(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> pd.DataFrame:
    """The events behind F: `event_id`, `star_id`, `period` (d), `mes`, and whether each was a rejected `false_alarm`.

    It has no rows if no observed search was judged.
    """
    if judged.empty:
        return pd.DataFrame(columns=_OBSERVED_COLUMNS)
    events = _within(judged, ["observed"], ranges.false_alarm_periods, ranges.event_radii)
    candidate = accepted(events, score_cut)
    instrumental = events["not_transit_like"].astype(bool) | events["event_id"].isin(method.artifacts)
    events = events.assign(false_alarm=~candidate & instrumental)
    if method.observed_rate_events == "false_alarms_and_candidates":
        events = events[candidate | events["false_alarm"]]
    return events.reindex(columns=_OBSERVED_COLUMNS).reset_index(drop=True)


def observed_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For F: how many observed events were rejected as false alarms."""
    events = observed_events(judged, score_cut, method, ranges)
    trials = event_trials(events, events["false_alarm"])
    return _enough(_placed(trials, method, ranges.false_alarm_periods, FALSE_ALARM_CELLS), "observed")


def event_trials(events: pd.DataFrame, success: pd.Series, mes: str = "mes", weight: Array | int = 1) -> Trials:
    """A point for each event, at its period and its column `mes`. It counts `weight` times."""
    total = np.ones(len(events)) * weight
    successes = np.where(success.to_numpy(bool), total, 0)
    return Trials(events["period"].to_numpy(float), events[mes].to_numpy(float), successes, total)


def _within(judged: pd.DataFrame, kinds: list[str], periods: Limits, radii: Limits | None) -> pd.DataFrame:
    wanted = judged["kind"].isin(kinds) & judged["period"].between(*periods, inclusive="neither")
    if radii is not None:
        wanted &= judged["radius"].between(*radii, inclusive="neither")
    return judged[wanted]


def _placed(events: Trials, method: Method, periods: Limits, cells: Cells) -> Trials:
    """The events as the method's fit takes them. The paper's cells are open below and closed above."""
    if method.surfaces == "smooth":
        return events
    least_mes, greatest_mes = cells.mes
    events = events.at((events.mes > least_mes) & (events.mes <= greatest_mes))
    if method.fit_positions == "events":
        return events
    rows = int(greatest_mes - least_mes)
    column = np.ceil((events.period - periods[0]) / cells.width) - 1
    row = np.ceil(events.mes - least_mes) - 1
    cell = (column * rows + row).astype(int)
    if method.fit_positions == "centroids":
        return _at_centroids(events, cell)

    # The paper keeps whole cells only, and empty ones too.
    count = rows * int((periods[1] - periods[0]) // cells.width)
    every_column, every_row = np.divmod(np.arange(count), rows)
    return Trials(
        period=periods[0] + cells.width * every_column,
        mes=least_mes + every_row,
        successes=np.bincount(cell, events.successes, count)[:count],
        total=np.bincount(cell, events.total, count)[:count],
    )


def _at_centroids(events: Trials, cell: Array) -> Trials:
    filled_cell = np.unique(cell, return_inverse=True)[1]
    total = np.bincount(filled_cell, events.total)
    return Trials(
        period=np.bincount(filled_cell, events.period * events.total) / total,
        mes=np.bincount(filled_cell, events.mes * events.total) / total,
        successes=np.bincount(filled_cell, events.successes),
        total=total,
    )


def _enough(trials: Trials, kind: str) -> Trials:
    if trials.total.sum() < FEWEST_EVENTS:
        raise InputError(
            f"Only {trials.total.sum():.0f} {kind} events are on the chosen stars and inside the fitted ranges, and a "
            f"fit needs {FEWEST_EVENTS}. Check that the tables' star ids match, or widen the sample."
        )
    return trials
