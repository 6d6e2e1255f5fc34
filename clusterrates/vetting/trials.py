"""The successes and failures that V, E and F are fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.config.method import Method
from clusterrates.errors import InputError

MAX_MES = 30.0
DETECTION_MES = 7.0
FEWEST_EVENTS = 20


@dataclass(frozen=True)
class Ranges:
    """The periods (d) and pipeline radii (Earth radii) of the events in the fits."""

    injection_periods: tuple[float, float] = (0.0, 500.0)
    false_alarm_periods: tuple[float, float] = (50.0, 600.0)
    event_radii: tuple[float, float] = (0.5, 15.0)


@dataclass(frozen=True)
class Trials:
    """Counts at points of period (d) and MES. A point with no trials only holds F <= E there."""

    period: Array
    mes: Array
    successes: Array
    total: Array


def accepted(judged: pd.DataFrame, score_cut: float, score: str = "score") -> pd.Series:
    """Whether each event is a candidate. At a cut of zero no score is needed."""
    return judged["passed"] & (judged[score] >= score_cut) if score_cut else judged["passed"]


def injection_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For V: how many recovered injections became candidates."""
    events = _within(judged[judged["kind"] == "injected"], ranges.injection_periods, ranges.event_radii)
    trials = _trials(events, "expected_mes", accepted(events, score_cut), np.ones(len(events)))
    return _place(trials, "injected", method, ranges.injection_periods, 0, cell=10)


def counted_injection_trials(counts: pd.DataFrame, method: Method, ranges: Ranges) -> Trials:
    """For V, from cells that are already counted."""
    low, high = ranges.injection_periods
    cells = counts[(counts["period_hi"] > low) & (counts["period_lo"] < high) & (counts["expected_mes_lo"] < MAX_MES)]
    shift = 0 if method.fit_positions == "corners" else 0.5
    period, mes = (
        (cells[f"{axis}_lo"] + shift * (cells[f"{axis}_hi"] - cells[f"{axis}_lo"])).to_numpy()
        for axis in ("period", "expected_mes")
    )
    return _enough(Trials(period, mes, cells["passed"].to_numpy(float), cells["recovered"].to_numpy(float)), "injected")


def effectiveness_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For E: how many inverted and scrambled events, all of them false alarms, were rejected."""
    false_alarms = judged[judged["kind"].isin(["inverted", "scrambled"])]
    events = _within(false_alarms, ranges.false_alarm_periods, ranges.event_radii)
    weight = np.where(events["kind"] == "inverted", float(method.inverted_weight), 1.0)
    trials = _trials(events, "mes", ~accepted(events, score_cut), weight)
    return _place(trials, "inverted and scrambled", method, ranges.false_alarm_periods, DETECTION_MES, cell=20)


def observed_trials(judged: pd.DataFrame, score_cut: float, method: Method, ranges: Ranges) -> Trials:
    """For F: how many observed events were rejected as false alarms."""
    events = _within(judged[judged["kind"] == "observed"], ranges.false_alarm_periods, ranges.event_radii)
    candidate = accepted(events, score_cut)
    false_alarm = ~candidate & (events["not_transit_like"] | events["event_id"].isin(method.artifacts))
    counted = (candidate | false_alarm) | (method.observed_rate_events == "all")
    trials = _trials(events[counted], "mes", false_alarm[counted], np.ones(counted.sum()))
    return _place(trials, "observed", method, ranges.false_alarm_periods, DETECTION_MES, cell=20)


def _within(events: pd.DataFrame, periods: tuple[float, float], radii: tuple[float, float]) -> pd.DataFrame:
    return events[events["period"].between(*periods, "neither") & events["radius"].between(*radii, "neither")]


def _trials(events: pd.DataFrame, mes: str, success: pd.Series, weight: Array) -> Trials:
    return Trials(events["period"].to_numpy(), events[mes].to_numpy(), success.to_numpy(bool) * weight, weight)


def _place(
    events: Trials, kind: str, method: Method, periods: tuple[float, float], least_mes: float, cell: float
) -> Trials:
    """Leave events where they are, or pool them in cells of `cell` days by 1 in MES, open below and closed above."""
    whole_cells = int((periods[1] - periods[0]) // cell)
    longest = periods[0] + cell * whole_cells if method.fit_positions == "corners" else periods[1]
    inside = (events.mes > least_mes) & (events.mes <= MAX_MES) & (events.period <= longest)
    period, mes, successes, total = (values[inside] for values in vars(events).values())
    if method.fit_positions == "events":
        return _enough(Trials(period, mes, successes, total), kind)
    rows = int(MAX_MES - least_mes)
    index = ((np.ceil((period - periods[0]) / cell) - 1) * rows + np.ceil(mes - least_mes) - 1).astype(int)
    if method.fit_positions == "corners":
        column, row = np.divmod(np.arange(whole_cells * rows), rows)
        counts = (np.bincount(index, values, len(row)) for values in (successes, total))
        return _enough(Trials(periods[0] + cell * column, least_mes + row, *counts), kind)
    index = np.unique(index, return_inverse=True)[1]
    count = np.bincount(index, total)
    period, mes = (np.bincount(index, values * total) / count for values in (period, mes))
    return _enough(Trials(period, mes, np.bincount(index, successes), count), kind)


def _enough(trials: Trials, kind: str) -> Trials:
    if trials.total.sum() < FEWEST_EVENTS:
        raise InputError(
            f"Only {trials.total.sum():.0f} {kind} events are on the chosen stars and inside the fitted ranges, and a "
            f"fit needs {FEWEST_EVENTS}. Check that the tables' star ids match, or widen the sample."
        )
    return trials
