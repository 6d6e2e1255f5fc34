"""Every population model's results, and which model the data prefer."""

from collections.abc import Iterator

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import text
from clusterrates.report.blocks import Block, Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.results.estimates import select

_CRITERIA = {
    "delta_elpd": "Δ elpd",
    "elpd_error": "Its error",
    "effective_parameters": "Effective parameters",
    "parameters": "Parameters",
    "max_log_likelihood": "Greatest ln L",
    "delta_AIC": "ΔAIC",
    "delta_BIC": "ΔBIC",
}


def blocks(digest: Digest) -> Iterator[Block]:
    """The comparison, and each model's quantities. Bins have a section of their own."""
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
    table = digest.tables["model_comparison"]
    columns = {name: label for name, label in _CRITERIA.items() if name in table}
    rows = []
    for catalog, fits in table.groupby("catalog", sort=False):
        rows.append(Row([digest.labels[catalog]], "heading"))
        for fit in fits.to_dict("records"):
            rows.append(Row([fit["model"], *(text.fixed(fit[name], int(name != "parameters")) for name in columns)]))
    note = text.sentences(
        f"Candidates weighted by reliability{digest.at_cut}. The differences are from each catalog's best model.",
        "elpd says how well a model predicts each candidate from all the others, and higher is better. Within about "
        "twice its error, the data do not choose."
        if "elpd" in table
        else "",
        "AIC and BIC count parameters, which a map has no fixed number of; lower is better." if "AIC" in table else "",
        "Catalogs cannot be compared with one another here.",
    )
    return Table("model_criteria", "Model comparison", ["Model", *columns.values()], rows, note)
