"""The catalogs themselves: Tables 4 to 6, Figures 1 to 3 and 11 to 13."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from clusterrates.report import text
from clusterrates.report.blocks import Block, Figure, Omitted, Row, Table
from clusterrates.report.digest import Digest, select
from clusterrates.report.figures import candidates as drawn
from clusterrates.report.figures.vetting import metrics

_RELIABILITIES = {"R_FA": "False-alarm reliability", "reliability": "Reliability, with false positives"}
_PLOTTED = ["period", "radius", "radius_plus", "radius_minus", "reliability"]


def catalogs(digest: Digest) -> Iterator[Block]:
    yield _scores(digest)
    if len(cuts := digest.config.score_cuts) > 1:
        title = f"The candidates of {digest.labels[digest.reference]} at each score cut"
        cases = [(digest.cut_name(cut).capitalize(), digest.reference, cut) for cut in cuts]
        yield _populations(digest, 2, "figure02_candidates_by_cut", title, cases)
    else:
        yield Omitted("Figure 2", "The run has only one score cut.")
    cases = [(label, catalog, digest.cut) for catalog, label in digest.labels.items()]
    yield _populations(digest, 3, "figure03_candidates", f"Candidates with {digest.cut_name(digest.cut)}", cases)
    yield from _thresholds(digest)
    yield _counts(digest)
    yield from _newcomers(digest)


def _scores(digest: Digest) -> Block:
    own = select(digest.tables["candidates"], catalog=digest.reference, score_cut=digest.cut, in_domain=True)
    own = own.dropna(subset="score")
    if not len(own):
        return Omitted("Figure 1", f"No candidate of {digest.labels[digest.reference]} in the domain has a score.")
    columns = {column: name for column, name in _RELIABILITIES.items() if own[column].notna().any()}
    caption = (
        f"The {len(own)} scored candidates of {digest.labels[digest.reference]} in the fitted domain, with "
        f"{digest.cut_name(digest.cut)}. Larger markers are larger planets."
    )
    draw = partial(drawn.scores, candidates=own, columns=columns, domain=digest.domain)
    return Figure("figure01_score_and_reliability", "Score against reliability", caption, draw, 1)


def _populations(digest: Digest, number: int, name: str, title: str, cases: list[tuple[str, str, float]]) -> Figure:
    inside = select(digest.tables["candidates"], in_domain=True)
    panels = [
        (
            label,
            select(inside, catalog=catalog, score_cut=cut)[_PLOTTED],
            digest.loaders("completeness", score_cut=cut)[catalog],
        )
        for label, catalog, cut in cases
    ]
    estimated = set(digest.main["quantity"]) - {"eta_earth_sag13"}
    boxes = {digest.name(rate): box for rate, box in digest.record["boxes"].items() if rate in estimated}
    logarithmic = digest.config.domain.spacing == "log"
    caption = text.sentences(
        "Candidates in the fitted domain, coloured and sized by reliability, with any radius errors. The shading is "
        "the",
        "chance that a planet transits, is detected and passes vetting, summed over the stars.",
        boxes and "Boxes are the regions of the named rates, as far as they lie in the domain.",
    )
    draw = partial(drawn.populations, cases=panels, domain=digest.domain, boxes=boxes, logarithmic=logarithmic)
    return Figure(name, title, caption, draw, number)


def _thresholds(digest: Digest) -> Iterator[Block]:
    sets = pd.DataFrame({name: entry.thresholds for name, entry in digest.config.catalogs.items() if entry.thresholds})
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

    if not digest.config.simulation and {events.kind for events in digest.config.events.values()} == {"observed"}:
        yield Omitted("Figures 11 and 12", "The run has no injected, inverted or scrambled events.")
        return
    load = partial(digest.results.load, digest.results.outputs("metrics")[0]["name"])
    caption = (
        "Each metric for injected transits and for false alarms from the inverted and scrambled data, near the "
        "thresholds of Table 4, which are the vertical lines. Events beyond an axis are counted but not drawn."
    )
    half = (len(shown) + 1) // 2
    for number, part in ((11, shown.iloc[:half]), (12, shown.iloc[half:])):
        if len(part):
            draw = partial(metrics, load=load, thresholds=part.to_dict("index"))
            yield Figure(f"figure{number}_metrics", "Robovetter metrics and thresholds", caption, draw, number)
        else:
            yield Omitted("Figure 12", "Figure 11 has the only threshold that varies.")


def _counts(digest: Digest) -> Table:
    counts = digest.tables["candidate_counts"]
    rows = [
        Row([f"{cut:g}", *(f"{row.total:,} ({row.in_domain:,})" for row in select(counts, score_cut=cut).itertuples())])
        for cut in digest.config.score_cuts
    ]
    note = f"All candidates on the sample's stars, and in brackets those at {text.region(digest.domain)}."
    return Table("table5_counts", "Numbers of planet candidates", ["Score cut", *digest.labels.values()], rows, note, 5)


def _newcomers(digest: Digest) -> Iterator[Block]:
    everyone, reference = select(digest.tables["candidates"], score_cut=digest.cut), digest.labels[digest.reference]
    known = select(everyone, catalog=digest.reference)
    new = everyone[~everyone["event_id"].isin(known["event_id"])].sort_values("period", kind="stable")
    if not len(new):
        why = "The run has only one catalog." if len(digest.catalogs) == 1 else f"{reference} holds every candidate."
        yield Omitted("Table 6 and Figure 13", why)
        return
    holders = [catalog for catalog in digest.catalogs if catalog in set(new["catalog"])]
    reliability = dict(zip(zip(new["event_id"], new["catalog"], strict=True), new["reliability"], strict=True))
    rows = [
        Row(
            [
                row.event_id + "*" * (row.FPP_filled is True),
                *map(text.fixed, (row.period, row.radius)),
                *(text.fixed(reliability.get((row.event_id, catalog), float("nan"))) for catalog in holders),
            ]
        )
        for row in new.drop_duplicates("event_id").itertuples()
    ]
    title = f"Candidates that are not in {reference}, with {digest.cut_name(digest.cut)}"
    note = text.sentences(
        "Under each catalog that holds the event is its reliability, against both false alarms and false positives.",
        new["FPP_filled"].eq(True).any() and "* The event has no FPP of its own, and one was filled in.",
    )
    header = ["Event", "Period (d)", "Radius (R⊕)", *(digest.labels[catalog] for catalog in holders)]
    yield Table("table6_new_candidates", title, header, rows, note, 6, folded=len(rows) > 30)
    plotted = pd.concat([known, new])[["catalog", "period", "radius"]]
    draw = partial(drawn.newcomers, candidates=plotted, reference=digest.reference, domain=digest.domain)
    caption = f"Open markers are the {len(rows)} events of Table 6. Dots are the candidates of {reference}."
    yield Figure("figure13_new_candidates", title, caption, draw, 13)
