"""The results of users' own estimators."""

from collections.abc import Iterator

from clusterrates.report.blocks import Block
from clusterrates.report.digest import Digest
from clusterrates.report.estimates_table import estimates_table
from clusterrates.results.estimates import select


def blocks(digest: Digest) -> Iterator[Block]:
    """One table of every estimator's quantities."""
    rates = select(digest.rates, method=list(digest.config.estimators))
    if len(rates):
        keys = ["method", "quantity", "score_cut"]
        note = "From the user's own functions, on the same candidates and completeness as the built-in fits."
        yield estimates_table(digest, "estimators", "Other estimators", rates, keys, note)
