"""The choices in the vetting fits: ours by default, and the paper's as a preset."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from clusterrates.config.fields import Count, Interval, Range, Section

PAPER_METHOD = {
    "fit_positions": "corners",
    "candidate_score": "reference",
    "inverted_weight": 3,
    "drop_inverted_from_observed": True,
    "observed_rate_events": "all",
    "vetting_uncertainty": False,
    "effectiveness_form": "paper",
    "constraint": "prior",
    "missing_fpp": "reject",
    # Rejected events that the authors judged to be artifacts although the Robovetter found them transit-like.
    "artifacts": ("002716853-02", "004371172-01", "004557341-01", "009394762-01", "011401822-02"),
}


class Method(Section):
    """Choices in the vetting fits. `preset = "paper"` takes the paper's for every key that is not given."""

    preset: Literal["default", "paper"] = "default"
    fit_positions: Literal["events", "centroids", "corners"] = "events"
    candidate_score: Literal["own", "reference"] = "own"
    inverted_weight: Annotated[Count, Field(ge=1, le=100)] = 1
    drop_inverted_from_observed: bool = False
    observed_rate_events: Literal["false_alarms_and_candidates", "all"] = "false_alarms_and_candidates"
    vetting_uncertainty: bool = True
    effectiveness_form: Literal["auto", "logistic", "constant", "paper"] = "auto"
    constraint: Literal["cap", "prior"] = "cap"
    missing_fpp: Literal["similar", "reject"] = "similar"
    artifacts: tuple[str, ...] = ()
    injection_periods: Interval | None = None
    false_alarm_periods: Interval | None = None
    event_radii: Range | None = None
    score_draws: Annotated[Count, Field(ge=100, le=100_000)] = 2000

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return PAPER_METHOD | values if isinstance(values, dict) and values.get("preset") == "paper" else values
