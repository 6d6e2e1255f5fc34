"""What went into the run, and what did not."""

from collections.abc import Iterator

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import axes, text
from clusterrates.report.blocks import Block, Paragraph, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """The stars after each cut, every row that was left out, and the values that were filled in."""
    if digest.record.get("finished_surveys"):
        yield _finished_surveys(digest)
    if "star_counts" in digest.tables:
        rows = [Row([count.step, f"{count.stars:,}"]) for count in digest.tables["star_counts"].itertuples()]
        yield Table("stars_after_cuts", "Stars after each cut", ["Step", "Stars"], rows)
        yield from _noise(digest)
    if "left_out" in digest.tables:
        left_out = digest.tables["left_out"].itertuples()
        rows = [Row([row.table, row.reason, row.examples, f"{row.rows:,}"]) for row in left_out]
        yield Table("rows_left_out", "Rows left out", ["Table", "Reason", "Examples", "Rows"], rows, text_columns=3)
    elif not any(failure["kind"] == "left_out" for failure in digest.results.failures):
        yield Paragraph("No input row was left out.", "Rows left out.")
    if digest.vetting and len(digest.tables["candidates"]):
        yield from _filled_fpp(digest)


def _finished_surveys(digest: Digest) -> Table:
    rows = []
    for name, facts in digest.record["finished_surveys"].items():
        entry = digest.config.catalogs[name]
        search = "injections" if entry.injections else "a transit mission's constants" if entry.mission else "a grid"
        reliability = "1 for every candidate" if facts["all_planets"] else "as given"
        stars = facts["stars"] or entry.star_count
        rows.append(Row([digest.labels[name], search, reliability, f"{stars:,}" if stars else text.ABSENT]))
    header = ["Catalog", "Completeness from", "Reliability", "Stars"]
    note = "A table of candidates with no column of reliability is taken to hold only planets."
    return Table("surveys", "The surveys", header, rows, note, text_columns=3)


def _noise(digest: Digest) -> Iterator[Paragraph]:
    if "star_noise" in digest.tables:
        sources = digest.tables["star_noise"]["source"]
        measured = (sources == "fits").sum()
        others = len(sources) - measured
        fate = "are left out" if digest.config.noise.if_missing == "drop" else "take it from CDPP"
        said = text.sentences(
            f"{measured:,} stars take their noise from their FITS files.",
            f"{others:,} have missing or damaged files, and {fate}." if others else "",
            "tables/star_noise.csv lists each star.",
        )
        yield Paragraph(said, "Noise.")
    elif digest.config.noise.source == "cdpp":
        stars = digest.record["sample_sizes"][ALL_STARS]
        yield Paragraph(f"All {stars:,} stars take their noise from CDPP, not from per-star FITS files.", "Noise.")


def _filled_fpp(digest: Digest) -> Iterator[Block]:
    lead_in = "False-positive probabilities."
    filled = select(digest.tables["candidates"], FPP_filled=True)
    if filled.empty:
        yield Paragraph("Every candidate has its own.", lead_in)
        return
    inside = select(filled, in_domain=True)
    is_rejected = digest.config.method.missing_fpp == "reject"
    given = "1, and so a reliability of 0" if is_rejected else "that of similar candidates"
    yield Paragraph(
        f"Candidates with none of their own were given {given}. There are {filled['event_id'].nunique():,}, with "
        f"{inside['event_id'].nunique():,} in the fitted domain. FPP_filled marks them in tables/candidates.csv.",
        lead_in,
    )
    rows = []
    for candidate in select(inside, score_cut=digest.cut).to_dict("records"):
        numbers = (text.fixed(candidate[column]) for column in (*digest.domain, "FPP", "reliability"))
        rows.append(Row([candidate["event_id"], digest.labels[candidate["catalog"]], *numbers]))
    if rows:
        title = "Candidates in the domain whose FPP was filled in"
        header = ["Event", "Catalog", *(axes.label(name) for name in digest.domain), "FPP", "Reliability"]
        note = digest.cut_note
        yield Table("filled_fpp", title, header, rows, note, text_columns=2, folded=True)
