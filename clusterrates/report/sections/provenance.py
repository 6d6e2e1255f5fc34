"""All that is needed to repeat the run, and whom to cite."""

import json
import re
from collections.abc import Iterator

from clusterrates.report import text
from clusterrates.report.blocks import Block, Listing, Paragraph
from clusterrates.report.digest import Digest

# An address inside a JSON string: "://", any user and password, the host and path, and any query.
_ADDRESS = re.compile(r'://(?:[^/"]*@)?(?P<place>[^"?]*)(?:\?[^"]*)?')


def blocks(digest: Digest) -> Iterator[Block]:
    """The versions, citations, input hashes and settings."""
    record = digest.record
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    yield Paragraph(f"Seed {digest.config.seed}; code {record['code']}; {versions}.", "Software.")
    yield Paragraph(_citations(digest), "Please cite.")
    if record["input_hashes"]:
        lines = [f"{sha256}  {name}" for name, sha256 in record["input_hashes"].items()]
        yield Listing("SHA-256 of each input file", "\n".join(lines))
    settings = json.dumps(record["config"], indent=1, ensure_ascii=False)
    # The page is for sharing, and a mirror's address may hold a password or a token.
    yield Listing("The whole configuration, with its defaults", _ADDRESS.sub(r"://\g<place>", settings))


def _citations(digest: Digest) -> str:
    config = digest.config
    has_stars = bool(digest.record["star_counts"])
    cited = [
        "Bryson et al. 2020, “Reliability Correction is Key for Robust Kepler Occurrence Rates” (arXiv:2006.15719), "
        "for the method. Burke et al. 2015 for the Poisson likelihood, and Foreman-Mackey et al. 2013 for emcee."
    ]
    if config.abc.score_cuts:
        cited.append("Kunimoto & Matthews 2020 and Kunimoto & Bryson 2020 for ABC, and Klinger et al. 2018 for pyabc.")
    if any(entry.thresholds is not None for entry in config.catalogs.values()):
        cited.append("Coughlin 2017 and Thompson et al. 2018 for the Robovetter.")
    if has_stars:
        cited.append("Burke & Catanzarite 2017 for the model of detection.")
    if not config.simulation:
        cited.append("Also the sources of your inputs.")
    if has_stars and not config.simulation:
        cited.append(
            "For Kepler DR25 those are Thompson et al. 2018 (candidates and false alarms), Christiansen 2017 "
            "(injections), Morton et al. 2016 (false-positive probabilities) and Berger et al. 2020 (stars)."
        )
    return text.sentences(*cited)
