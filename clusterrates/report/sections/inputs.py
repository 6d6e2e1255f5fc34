"""What went into the run, and what did not."""

from collections.abc import Iterator

from clusterrates.report import text
from clusterrates.report.blocks import Block, Paragraph, Row, Table
from clusterrates.report.digest import Digest, select


def inputs(digest: Digest) -> Iterator[Block]:
    if counts := digest.record["star_counts"]:
        rows = [Row([step, f"{stars:,}"]) for step, stars in counts]
        yield Table("stars_after_cuts", "Stars after each cut", ["Step", "Stars"], rows)
        yield Paragraph(_noise(digest), "Noise.")
    if left_out := digest.record["left_out"]:
        rows = [Row([table, reason, examples, f"{count:,}"]) for table, reason, count, examples in left_out]
        yield Table("rows_left_out", "Rows left out", ["Table", "Reason", "Examples", "Rows"], rows, text_columns=3)
    else:
        yield Paragraph("No input row was left out.", "Rows left out.")
    yield from _filled(digest)


def _noise(digest: Digest) -> str:
    if "star_noise" not in digest.tables:
        return (
            f"All {digest.record['sample_sizes']['all']:,} stars take their noise from CDPP, not from per-star FITS "
            "files."
        )
    from_fits = digest.tables["star_noise"]["source"] == "fits"
    fate = "are left out" if digest.config.noise.if_missing == "drop" else "take it from CDPP"
    return text.sentences(
        f"{from_fits.sum():,} stars take their noise from their FITS files.",
        not from_fits.all() and f"{(~from_fits).sum():,} have missing or damaged files, and {fate}.",
        "tables/star_noise.csv lists each star.",
    )


def _filled(digest: Digest) -> Iterator[Block]:
    if not digest.vetting:
        return
    candidates, lead_in = digest.tables["candidates"], "False-positive probabilities."
    filled = candidates[candidates["FPP_filled"].eq(True)]
    if not len(filled):
        yield Paragraph("Every candidate has its own.", lead_in)
        return
    inside = select(filled, in_domain=True)
    given = (
        "1, and so a reliability of 0" if digest.config.method.missing_fpp == "reject" else "that of similar candidates"
    )
    yield Paragraph(
        f"Candidates with none of their own were given {given}. There are {filled['event_id'].nunique():,}, with "
        f"{inside['event_id'].nunique():,} in the fitted domain. FPP_filled marks them in tables/candidates.csv.",
        lead_in,
    )
    rows = [
        Row(
            [
                row.event_id,
                digest.labels[row.catalog],
                *map(text.fixed, (row.period, row.radius, row.FPP, row.reliability)),
            ]
        )
        for row in select(inside, score_cut=digest.cut).itertuples()
    ]
    if rows:
        header = ["Event", "Catalog", "Period (d)", "Radius (R⊕)", "FPP", "Reliability"]
        title, note = "Candidates in the domain whose FPP was filled in", f"With {digest.cut_name(digest.cut)}."
        yield Table("filled_fpp", title, header, rows, note, text_columns=2, folded=True)
