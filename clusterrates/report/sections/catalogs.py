"""The catalogs themselves: Tables 4 to 6, Figures 1 to 3 and 11 to 13."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clusterrates.kepler.thresholds import threshold_set
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Block, Figure, Omitted, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.figures import candidates as figures
from clusterrates.report.figures.vetting import metrics
from clusterrates.results.estimates import select

_RELIABILITIES = {"R_FA": "False-alarm reliability", "reliability": "Reliability, with false positives"}
_MOST_ROWS_UNFOLDED = 30


def blocks(digest: Digest) -> Iterator[Block]:
    """Each catalog's candidates and thresholds, and how the catalogs differ."""
    yield _scores(digest)
    if len(digest.config.score_cuts) > 1:
        title = f"The candidates of {digest.labels[digest.reference]} at each score cut"
        cases = {text.score_cut(cut).capitalize(): (digest.reference, cut) for cut in digest.config.score_cuts}
        yield _populations(digest, 2, "figure02_candidates_by_cut", title, cases)
    else:
        yield Omitted("Figure 2", "The run has only one score cut.")
    cases = {label: (catalog, digest.cut) for catalog, label in digest.labels.items()}
    yield _populations(digest, 3, "figure03_candidates", f"Candidates{digest.at_cut}", cases)
    yield from _thresholds(digest)
    yield _counts(digest)
    yield from _newcomers(digest)


def _scores(digest: Digest) -> Block:
    reference = digest.labels[digest.reference]
    own = select(digest.tables["candidates"], catalog=digest.reference, score_cut=digest.cut, in_domain=True)
    own = own.dropna(subset="score")
    if own.empty:
        return Omitted("Figure 1", f"The run has no scored candidate of {reference} in the domain.")
    columns = {column: name for column, name in _RELIABILITIES.items() if own[column].notna().any()}
    caption = (
        f"The {len(own)} scored candidates of {reference} in the fitted domain{digest.at_cut}. "
        "Larger markers are larger planets."
    )
    draw = partial(figures.scores, candidates=own, columns=columns, domain=digest.domain)
    return Figure("figure01_score_and_reliability", "Score against reliability", caption, draw, 1)


def _populations(digest: Digest, number: int, name: str, title: str, cases: dict[str, tuple[str, float]]) -> Block:
    """A panel for each of `cases`, which are a catalog and a score cut by title."""
    orbit, size = digest.domain
    plotted = [orbit, size, f"{size}_plus", f"{size}_minus", "reliability"]
    panels = []
    for panel_title, (catalog, cut) in cases.items():
        completeness = digest.loaders("completeness", score_cut=cut).get(catalog)
        if completeness and digest.results.outputs("candidates", catalog=catalog, score_cut=cut):
            candidates = select(digest.tables["candidates"], catalog=catalog, score_cut=cut, in_domain=True)
            panels.append((panel_title, candidates[plotted], completeness))
    if not panels:
        return Omitted(f"Figure {number}", "The candidates or their completeness failed.")
    # The SAG13 box would cover that of ζ⊕.
    estimated = set(digest.main["quantity"]) - {"eta_earth_sag13"}
    boxes = {quantities.symbol(rate): box for rate, box in digest.record["boxes"].items() if rate in estimated}
    caption = text.sentences(
        "Candidates in the fitted domain, coloured and sized by reliability, with any errors in their sizes.",
        "The shading is the chance that a planet would be found and pass vetting, summed over the stars.",
        "Boxes are the regions of the named rates, as far as they lie in the domain." if boxes else "",
    )
    logarithmic = digest.config.domain.spacing == "log"
    draw = partial(figures.populations, cases=panels, domain=digest.domain, boxes=boxes, logarithmic=logarithmic)
    return Figure(name, title, caption, draw, number)


def _thresholds(digest: Digest) -> Iterator[Block]:
    written = {name: entry.thresholds for name, entry in digest.config.catalogs.items()}
    sets = pd.DataFrame({name: threshold_set(own) for name, own in written.items() if own is not None})
    if sets.empty:
        why = "The catalogs came with their verdicts, so the run has no Robovetter thresholds or metrics."
        yield Omitted("Table 4 and Figures 11 and 12", why)
        return
    varied = sets[sets.nunique(axis=1) > 1]
    shown = varied if len(varied) else sets
    rows = [
        Row([f"{str(name).upper()}_THRESH", *(f"{value:g}".replace("-", "−") for value in values)])
        for name, values in shown.iterrows()
    ]
    header = ["Threshold", *(digest.labels[catalog] for catalog in sets)]
    note = "Thresholds that are the same in every catalog are not listed." if len(shown) < len(sets) else ""
    yield Table("table4_thresholds", "Robovetter thresholds", header, rows, note, 4)
    yield from _metrics(digest, shown)


def _metrics(digest: Digest, thresholds: pd.DataFrame) -> Iterator[Block]:
    stored = digest.results.outputs("metrics")
    only_observed = {events.kind for events in digest.config.events.values()} == {"observed"}
    if only_observed or not stored:
        yield Omitted("Figures 11 and 12", "The run has no metrics of injected, inverted or scrambled events.")
        return
    load = partial(digest.results.load, stored[0]["name"])
    caption = (
        "Each metric for injected transits and for false alarms from the inverted and scrambled data, near the "
        "thresholds of Table 4, which are the vertical lines. Events beyond an axis are counted but not drawn."
    )
    half = (len(thresholds) + 1) // 2
    for number, part in {11: thresholds.iloc[:half], 12: thresholds.iloc[half:]}.items():
        if len(part):
            draw = partial(metrics, load=load, thresholds=part.to_dict("index"))
            yield Figure(f"figure{number}_metrics", "Robovetter metrics and thresholds", caption, draw, number)
        else:
            yield Omitted("Figure 12", "Figure 11 has the only threshold that varies.")


def _counts(digest: Digest) -> Block:
    if "candidate_counts" not in digest.tables:
        return Omitted("Table 5", "The candidates failed.")
    cells = {
        (count.catalog, count.score_cut): f"{count.total:,} ({count.in_domain:,})"
        for count in digest.tables["candidate_counts"].itertuples()
    }
    rows = [
        Row([f"{cut:g}", *(cells.get((catalog, cut), text.ABSENT) for catalog in digest.catalogs)])
        for cut in digest.config.score_cuts
    ]
    note = f"All candidates on the sample's stars, and in brackets those at {axes.describe(digest.domain)}."
    return Table("table5_counts", "Numbers of planet candidates", ["Score cut", *digest.labels.values()], rows, note, 5)


def _newcomers(digest: Digest) -> Iterator[Block]:
    reference = digest.labels[digest.reference]
    listed = digest.loaders("candidates", score_cut=digest.cut)
    if any(entry.joint for entry in digest.config.catalogs.values()):
        yield Omitted("Table 6 and Figure 13", "The catalogs are of different surveys.")
        return
    if digest.reference not in listed or len(listed) == 1:
        yield Omitted("Table 6 and Figure 13", f"They need the candidates of {reference} and of another catalog.")
        return
    orbit, size = digest.domain
    everyone = select(digest.tables["candidates"], score_cut=digest.cut)
    known = select(everyone, catalog=digest.reference)
    new = everyone[~everyone["event_id"].isin(known["event_id"])].sort_values(orbit, kind="stable")
    if new.empty:
        yield Omitted("Table 6 and Figure 13", f"{reference} holds every candidate.")
        return

    holders = [catalog for catalog in digest.catalogs if catalog in set(new["catalog"])]
    reliability = new.set_index(["event_id", "catalog"])["reliability"].to_dict()
    filled = set(select(new, FPP_filled=True)["event_id"])
    rows = []
    for event, *position in new.drop_duplicates("event_id")[["event_id", orbit, size]].itertuples(index=False):
        reliabilities = [reliability.get((event, catalog), np.nan) for catalog in holders]
        rows.append(Row([f"{event}*" if event in filled else event, *map(text.fixed, position + reliabilities)]))
    title = f"Candidates that are not in {reference}{digest.at_cut}"
    header = ["Event", axes.label(orbit), axes.label(size), *(digest.labels[catalog] for catalog in holders)]
    note = text.sentences(
        "Under each catalog that holds the event is its reliability, against both false alarms and false positives.",
        "* The event has no FPP of its own, and one was filled in." if filled else "",
    )
    yield Table("table6_new_candidates", title, header, rows, note, 6, folded=len(rows) > _MOST_ROWS_UNFOLDED)

    plotted = pd.concat([known, new])[["catalog", orbit, size]]
    draw = partial(figures.newcomers, candidates=plotted, reference=digest.reference, domain=digest.domain)
    caption = f"Open markers are the {len(rows)} events of Table 6. Dots are the candidates of {reference}."
    yield Figure("figure13_new_candidates", title, caption, draw, 13)
