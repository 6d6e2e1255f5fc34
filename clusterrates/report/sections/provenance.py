"""All that is needed to repeat the run, and whom to cite."""

import json
import re
from collections.abc import Iterator

from clusterrates.report import text
from clusterrates.report.blocks import Block, Listing, Paragraph
from clusterrates.report.digest import Digest


def provenance(digest: Digest) -> Iterator[Block]:
    record = digest.record
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    yield Paragraph(f"Seed {digest.config.seed}; code {record['code']}; {versions}.", "Software.")
    yield Paragraph(_citations(digest), "Please cite.")
    if hashes := record["input_hashes"]:
        yield Listing("SHA-256 of each input file", "\n".join(f"{value}  {name}" for name, value in hashes.items()))
    # The page is for sharing, and a mirror's address may hold a password or a token.
    settings = re.sub(
        r'(://)(?:[^/"]*@)?([^"?]*)(?:\?[^"]*)?', r"\1\2", json.dumps(record["config"], indent=1, ensure_ascii=False)
    )
    yield Listing("The whole configuration, with its defaults", settings)


def _citations(digest: Digest) -> str:
    config = digest.config
    return text.sentences(
        "Bryson et al. 2020, “Reliability Correction is Key for Robust Kepler Occurrence Rates” (arXiv:2006.15719), "
        "for",
        "the method. Burke et al. 2015 for the Poisson likelihood, and Foreman-Mackey et al. 2013 for emcee.",
        config.abc.score_cuts
        and "Kunimoto & Matthews 2020 and Kunimoto & Bryson 2020 for ABC, and Klinger et al. 2018 for pyabc.",
        any(entry.thresholds for entry in config.catalogs.values())
        and "Coughlin 2017 and Thompson et al. 2018 for the Robovetter.",
        digest.record["star_counts"] and "Burke & Catanzarite 2017 for the model of detection.",
        config.habitable_zone
        and "Bryson et al. 2021 (arXiv:2010.14812) and Kopparapu et al. 2014 for the habitable zone.",
        not config.simulation and "Also the sources of your inputs.",
        not config.simulation
        and digest.record["star_counts"]
        and "For Kepler DR25 those are Thompson et al. 2018 (candidates and false alarms), "
        "Christiansen 2017 (injections), Morton et al. 2016 (false-positive probabilities) and "
        "Berger et al. 2020 (stars).",
    )
