"""The fits of V, E and F: Figures 4 and 5, their residuals and their parameters."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from clusterrates.arrays import Array
from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures.vetting import LETTERS, probabilities, residuals
from clusterrates.results.estimates import select
from clusterrates.vetting.residuals import LEAST_P_VALUE
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, evaluate, false_alarm_reliability, is_smooth

_PAPERS_PERIOD = 365.0


def blocks(digest: Digest) -> Iterator[Block]:
    """What V, E and F are near the detection limit, and how well they describe the events."""
    if not digest.vetting:
        all_finished = not digest.config.vetted_catalogs
        why = "The catalogs came with their completeness and reliability." if all_finished else "Those fits failed."
        yield Omitted("Figures 4 and 5 and the vetting fits", why)
        return
    yield Paragraph(
        "V is the share of detected planets that pass vetting, E the share of false alarms that vetting rejects, and F "
        "the share of observed events rejected as false alarms. The false-alarm reliability is (E − F) / (E (1 − F))."
    )
    cut = min(cut for _, cut in digest.vetting)

    period = _covered_period(digest, "injection_periods")
    completeness = partial(evaluate, surface=COMPLETENESS)
    panels = {f"V at {period:g} d and expected MES 10": _draws(digest, cut, completeness, period, 10)}
    draw = partial(probabilities, panels=panels)
    yield Figure("figure04_vetting_completeness", "Vetting completeness", _caption(digest, cut, COMPLETENESS), draw, 4)

    period = _covered_period(digest, "false_alarm_periods")
    panels = {
        f"False-alarm reliability at {period:g} d and MES {mes}": _draws(
            digest, cut, false_alarm_reliability, period, mes
        )
        for mes in (10, 8)
    }
    draw = partial(probabilities, panels=panels)
    yield Figure("figure05_reliability", "False-alarm reliability", _caption(digest, cut, EFFECTIVENESS), draw, 5)
    yield from _residuals(digest)
    yield from _parameters(digest)


def _covered_period(digest: Digest, fitted: str) -> float:
    """The paper's period, or the nearest one that every fit covers."""
    lows, highs = zip(*(ranges[fitted] for ranges in digest.record["vetting_ranges"].values()), strict=True)
    return float(np.clip(_PAPERS_PERIOD, max(lows), min(highs)))


def _draws(digest: Digest, cut: float, surface: Callable[..., Array], period: float, mes: float) -> dict[str, Array]:
    """By catalog, a surface's value at one point for each draw of its posterior."""
    return {
        catalog: surface(posterior, period=period, mes=mes, draws=np.arange(posterior.sizes["draw"]))
        for (catalog, own_cut), posterior in digest.vetting.items()
        if own_cut == cut
    }


def _caption(digest: Digest, cut: float, surface: str) -> str:
    catalogs = [catalog for catalog, own_cut in digest.vetting if own_cut == cut]
    given = [digest.labels[catalog] for catalog in catalogs if digest.is_given(catalog, cut, surface)]
    said = [f"With {text.score_cut(cut)}."]
    if len(given) < len(catalogs):
        said.append("Curves are the posteriors of this run's fits.")
    if given:
        said.append(
            f"The parameters for {text.listed(given)} were given, not fitted, so there is no posterior: a vertical "
            "line marks the value at their medians. Their stated errors are in tables/vetting_fits.csv."
        )
    return text.sentences(*said)


def _residuals(digest: Digest) -> Iterator[Block]:
    entries = digest.results.outputs("residuals")
    if not entries:
        failed = any(failure["kind"] == "residuals" for failure in digest.results.failures)
        why = "They failed." if failed else "Their parameters were given, so the run has no events to compare."
        yield Omitted("the residuals of V, E and F", why)
        return
    cut = min(entry["score_cut"] for entry in entries)
    weight = digest.config.method.inverted_weight
    caption = text.sentences(
        f"With {text.score_cut(cut)}. Each cell's count against the fit's, as the normal deviate of its binomial",
        "probability. Red is more than the fit expects, and grey cells have no events.",
        "A good fit leaves no pattern, and few cells beyond 2σ.",
        f"Inverted events count {weight} times, which widens the scatter of E." if weight > 1 else "",
    )
    draw = partial(residuals, loaders=digest.loaders("residuals", score_cut=cut))
    yield Figure("vetting_residuals", "Residuals of V, E and F", caption, draw)
    yield from _residual_check(digest)


def _residual_check(digest: Digest) -> Iterator[Block]:
    """Each fitted surface's p-value. A store of format 1 has none."""
    rows = []
    failing = []
    for entry in digest.results.outputs("residuals"):
        stored = digest.results.load(entry["name"])
        if "p_value" not in stored:
            continue
        p_values = stored["p_value"].to_series().reindex(list(LETTERS))
        label = digest.labels[entry["catalog"]]
        rows.append(Row([label, f"{entry['score_cut']:g}", *(text.significant(p, 2) for p in p_values)]))
        for surface in p_values.index[p_values < LEAST_P_VALUE]:
            failing.append(f"{LETTERS[surface]} of {label} with {text.score_cut(entry['score_cut'])}")
    if not rows:
        return
    if failing:
        found = f"These do not describe their events, and may bias the rates: {text.listed(failing)}."
    else:
        found = "Every fitted surface passes."
    yield Paragraph(found, "Residual check.")
    note = (
        "The chance that events drawn from the fit would match it as badly as the real ones do. A surface fails under "
        f"{LEAST_P_VALUE:g}."
    )
    header = ["Catalog", "Score cut", *LETTERS.values()]
    yield Table("residual_check", "Residual check (p-values)", header, rows, note, text_columns=2, folded=not failing)


def _parameters(digest: Digest) -> Iterator[Block]:
    """A smooth surface has hundreds of values and no parameter that a reader could use, so it is not tabulated."""
    fits = digest.tables["vetting_fits"]
    surfaces = list(fits[["catalog", "score_cut", "surface"]].itertuples(index=False))
    smooth = np.array([is_smooth(digest.vetting[catalog, cut], surface) for catalog, cut, surface in surfaces], bool)
    if smooth.any():
        letters = [LETTERS[surface] for surface in fits.loc[smooth, "surface"].unique()]
        yield Paragraph(
            f"{text.listed(letters)}: smooth functions of period and MES, the same whatever the domain. By default "
            "they cover all searched periods. tables/vetting_fits.csv has their values at the nodes.",
            "Smooth surfaces.",
        )
    fits = fits[~smooth]
    catalogs = list(fits["catalog"].unique())
    rows = []
    for (cut, surface), group in fits.groupby(["score_cut", "surface"], sort=False):
        rows.append(Row([f"{LETTERS[surface]}, {text.score_cut(cut)}"], "heading"))
        for parameter in group["parameter"].unique():
            cells = {}
            for fit in select(group, parameter=parameter).itertuples():
                mark = "*" if digest.is_given(fit.catalog, cut, surface) else ""
                cells[fit.catalog] = text.estimate(fit.median, fit.plus, fit.minus, mark)
            rows.append(Row([parameter, *(cells.get(catalog, text.ABSENT) for catalog in catalogs)]))
    if rows:
        any_given = any(digest.is_given(*case, surface) for case in digest.vetting for surface in LETTERS)
        note = text.sentences(
            "Medians with 68% intervals.",
            "E is a logistic (x0, k, A, phi_deg) or a constant (E)." if EFFECTIVENESS in set(fits["surface"]) else "",
            "* Given, with the errors that came with it, which no rate's interval includes." if any_given else "",
        )
        header = ["Parameter", *(digest.labels[catalog] for catalog in catalogs)]
        yield Table("vetting_parameters", "Parameters of the vetting fits", header, rows, note, folded=True)
