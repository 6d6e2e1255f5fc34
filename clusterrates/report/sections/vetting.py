"""The fits of V, E and F: Figures 4 and 5, their parameters and their residuals."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from clusterrates.arrays import Array
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.vetting import LETTERS, probabilities, residuals
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, evaluate, false_alarm_reliability

_PERIOD = 365.0


def vetting(digest: Digest) -> Iterator[Block]:
    if not digest.vetting:
        yield Omitted(
            "Figures 4 and 5 and the vetting fits", "The catalogs came with their completeness and reliability."
        )
        return
    yield Paragraph(
        "V is the share of detected planets that pass vetting, E the share of false alarms that vetting rejects, and F "
        "the share of observed events rejected as false alarms. The false-alarm reliability is (E − F) / (E (1 − F))."
    )
    period = _period(digest, "injection_periods")
    panels = {
        f"V at {period:g} d and expected MES 10": _draws(digest, partial(evaluate, surface=COMPLETENESS), period, 10)
    }
    caption = _caption(digest, COMPLETENESS)
    yield Figure(
        "figure04_vetting_completeness", "Vetting completeness", caption, partial(probabilities, panels=panels), 4
    )
    period = _period(digest, "false_alarm_periods")
    panels = {
        f"False-alarm reliability at {period:g} d and MES {mes}": _draws(digest, false_alarm_reliability, period, mes)
        for mes in (10, 8)
    }
    caption = _caption(digest, EFFECTIVENESS)
    yield Figure("figure05_reliability", "False-alarm reliability", caption, partial(probabilities, panels=panels), 5)
    yield _residuals(digest)
    yield _parameters(digest)


def _period(digest: Digest, fitted: str) -> float:
    """The paper's period, or the nearest one that every fit covers."""
    lows, highs = zip(*(ranges[fitted] for ranges in digest.record["vetting_ranges"].values()), strict=True)
    return float(np.clip(_PERIOD, max(lows), min(highs)))


def _draws(digest: Digest, surface: Callable[..., Array], period: float, mes: float) -> dict[str, Array]:
    # Rounded, so that the copies of a given value stay equal whatever order their sums took.
    return {
        catalog: surface(posterior, period=period, mes=mes, draws=np.arange(posterior.sizes["draw"])).round(12)
        for (catalog, cut), posterior in digest.vetting.items()
        if cut == digest.cut
    }


def _caption(digest: Digest, surface: str) -> str:
    catalogs = [catalog for catalog, cut in digest.vetting if cut == digest.cut]
    given = [digest.labels[catalog] for catalog in catalogs if digest.is_given(catalog, digest.cut, surface)]
    return text.sentences(
        f"With {digest.cut_name(digest.cut)}.",
        len(given) < len(catalogs) and "Curves are the posteriors of this run's fits.",
        given and f"The parameters for {text.listed(given)} were given, not fitted, so there is no posterior:",
        given and "a vertical line marks the value at their medians. Their stated errors are tabulated below.",
    )


def _residuals(digest: Digest) -> Block:
    if not (fitted := digest.results.outputs("residuals")):
        return Omitted(
            "the residuals of V, E and F", "Their parameters were given, so the run has no events to compare."
        )
    cut, weight = min(entry["score_cut"] for entry in fitted), digest.config.method.inverted_weight
    caption = text.sentences(
        f"With {digest.cut_name(cut)}. Each cell's count against the fit's, as the normal deviate of its binomial",
        "probability. Red is more than the fit expects, and grey cells have no events.",
        "A good fit leaves no pattern, and few cells beyond 2σ.",
        weight > 1 and f"Inverted events count {weight} times, which widens the scatter of E.",
    )
    draw = partial(residuals, loaders=digest.loaders("residuals", score_cut=cut))
    return Figure("vetting_residuals", "Residuals of V, E and F", caption, draw)


def _parameters(digest: Digest) -> Table:
    fits, rows = digest.tables["vetting_fits"], []
    catalogs = list(fits["catalog"].unique())
    for (cut, surface), group in fits.groupby(["score_cut", "surface"], sort=False):
        rows.append(Row([f"{LETTERS[surface]}, {digest.cut_name(cut)}"], "heading"))
        for parameter, own in group.groupby("parameter", sort=False):
            cells = {
                row.catalog: text.estimate(
                    row.median, row.plus, row.minus, "*" * digest.is_given(row.catalog, cut, surface)
                )
                for row in own.itertuples()
            }
            rows.append(Row([parameter, *(cells.get(catalog, text.ABSENT) for catalog in catalogs)]))
    note = text.sentences(
        "Medians with 68% intervals. E is a logistic (x0, k, A, phi_deg) or a constant (E).",
        any(digest.is_given(*case, surface) for case in digest.vetting for surface in LETTERS)
        and "* Given, with the errors that came with it, which no rate includes.",
    )
    header = ["Parameter", *(digest.labels[catalog] for catalog in catalogs)]
    return Table("vetting_parameters", "Parameters of V, E and F", header, rows, note, folded=True)
