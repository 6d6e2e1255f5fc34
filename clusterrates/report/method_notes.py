"""What the report says of the parts of the method that differ between the formats of a store."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MethodNotes:
    """Sentences that are true of the results of one format."""

    paired_bootstrap: str
    subsamples: str
    bins: str
    prior_limits: str
    radius_errors: str


_FORMAT_1 = MethodNotes(
    paired_bootstrap=(
        "The bootstrap resamples the candidates, alike in every catalog that holds them, and refits each catalog's "
        "Poisson best fit. In this run it leaves out the uncertainty of V, E and F and has no floor, so it can call a "
        "negligible difference many σ."
    ),
    subsamples="In this run every subsample took the whole sample's V, E and F, and so its false-alarm reliability.",
    bins=(
        "In this run planets are spread evenly in the logarithms inside a bin, which understates a wide bin where "
        "completeness varies."
    ),
    prior_limits="This run's limits were fixed, so they may cut a posterior that the data do constrain.",
    radius_errors="They include planet radius errors, all of one kind (poisson.radius_errors).",
)
_FORMAT_2 = MethodNotes(
    paired_bootstrap=(
        "The bootstrap resamples the candidates, alike in every catalog that holds them, draws V, E and F from their "
        "posteriors or stated errors, and refits each catalog's Poisson best fit. The scatter has a floor of 0.05 of "
        "the posterior's σ, for numerical precision."
    ),
    subsamples=(
        "A subsample's false-alarm reliability follows its own ratio of planets to false alarms, if the observed "
        "events' verdicts tell the two apart. V and E are the whole sample's, so if vetting works differently on some "
        "kinds of star, that shows as a difference in their rates."
    ),
    bins="The shape inside a bin comes from the data.",
    prior_limits=(
        "Default limits widen by themselves, so a marked quantity is one that the data do not constrain, unless the "
        "config or the paper preset fixed its limits."
    ),
    radius_errors=(
        "They include planet radius errors, treated by their source: the star's radius or the light curve "
        "(poisson.radius_errors)."
    ),
)
BY_FORMAT = {1: _FORMAT_1, 2: _FORMAT_2}
