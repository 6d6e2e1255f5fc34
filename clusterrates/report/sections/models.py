"""Every population model's results, and which model the data prefer."""

from collections.abc import Iterator

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """The information criteria, and each model's quantities. Bins have a section of their own."""
    if len(digest.config.models) == 1:
        return
    if "model_comparison" in digest.tables:
        yield _criteria(digest)
    rates = select(digest.rates, model=list(digest.config.models), sample=ALL_STARS, score_cut=digest.cut)
    rates = rates[rates["bin"].isna()]
    if len(rates):
        keys = ["quantity", "model", "method"]
        note = digest.cut_note
        yield estimates_table(digest, "model_rates", "Every model's results", rates, keys, note)


def _criteria(digest: Digest) -> Table:
    rows = []
    for catalog, fits in digest.tables["model_comparison"].groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        for fit in fits.itertuples():
            numbers = (text.fixed(value, 1) for value in (fit.max_log_likelihood, fit.delta_AIC, fit.delta_BIC))
            rows.append(Row([fit.model, f"{fit.parameters:.0f}", *numbers]))
    header = ["Model", "Parameters", "Greatest ln L", "ΔAIC", "ΔBIC"]
    note = (
        f"Candidates weighted by reliability{digest.at_cut}. The differences are from each "
        "catalog's best model, which has 0; a few units are weak evidence. Catalogs cannot be compared with one "
        "another here."
    )
    return Table("model_criteria", "Model comparison", header, rows, note)
