"""The choices in the vetting fits: ours by default, and the paper's as a preset."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from clusterrates.config.fields import Count, Interval, Range, Section

# The choices of Bryson et al. 2020 that only their logistic forms have.
_PAPER_FORMS = {"fit_positions": "corners", "effectiveness_form": "paper", "constraint": "prior"}
_PAPER_COUNTING = {
    "candidate_score": "reference",
    "inverted_weight": 3,
    "drop_inverted_from_observed": True,
    "observed_rate_events": "all",
    "vetting_uncertainty": False,
    "missing_fpp": "reject",
    "drop_banned": False,
    # Rejected events that the authors judged to be artifacts although the Robovetter found them transit-like.
    "artifacts": ("002716853-02", "004371172-01", "004557341-01", "009394762-01", "011401822-02"),
}


class Method(Section):
    """Choices in the vetting fits. `preset = "paper"` takes the paper's for every key that is not given.

    Unless `surfaces` is given, a key that only the logistic forms have selects them.
    """

    preset: Literal["default", "paper"] = "default"
    surfaces: Literal["smooth", "logistic"] = "smooth"
    fit_positions: Literal["events", "centroids", "corners"] = "events"
    candidate_score: Literal["own", "reference"] = "own"
    inverted_weight: Annotated[Count, Field(ge=1, le=100)] = 1
    drop_inverted_from_observed: bool = False
    observed_rate_events: Literal["false_alarms_and_candidates", "all"] = "false_alarms_and_candidates"
    vetting_uncertainty: bool = True
    effectiveness_form: Literal["auto", "logistic", "constant", "paper"] = "auto"
    constraint: Literal["cap", "prior"] = "cap"
    missing_fpp: Literal["similar", "reject"] = "similar"
    drop_banned: bool = True
    artifacts: tuple[str, ...] = ()
    injection_periods: Interval | None = None
    false_alarm_periods: Interval | None = None
    event_radii: Range | None = None
    score_draws: Annotated[Count, Field(ge=100, le=100_000)] = 2000

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if values.get("preset") == "paper":
            forms = {} if values.get("surfaces") == "smooth" else _PAPER_FORMS
            values = _PAPER_COUNTING | forms | values
        if "effectiveness_form" in values or "constraint" in values or values.get("fit_positions") == "corners":
            values = {"surfaces": "logistic"} | values
        return values

    @model_validator(mode="after")
    def _check_forms(self) -> Self:
        needs_logistic = (
            self.effectiveness_form != "auto" or self.constraint != "cap" or self.fit_positions == "corners"
        )
        if self.surfaces == "smooth" and needs_logistic:
            raise ValueError(
                'effectiveness_form, constraint and fit_positions = "corners" belong to the logistic forms. '
                'Remove them, or set surfaces = "logistic"'
            )
        return self
