"""The sections of a config, and the whole."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from clusterrates.axes import USUAL_AXES, Region
from clusterrates.config.domain import Box, Domain
from clusterrates.config.effects import SWITCH, Effects, Share
from clusterrates.config.fields import (
    AxisSection,
    Count,
    Interval,
    Name,
    Number,
    Positive,
    Range,
    ScoreCut,
    Section,
    increasing,
    shorthand,
)
from clusterrates.config.method import Method
from clusterrates.config.mission import MissionSettings
from clusterrates.config.model import Identifier, Model
from clusterrates.config.table_file import File, PathText
from clusterrates.config.zone import HabitableZone, ZoneRates


def _with_base(value: Any) -> Any:
    """A threshold set is a name, or a table of the thresholds that differ from the set named `base`."""
    if isinstance(value, str):
        return {"base": value}
    return {"base": "dr25"} | value if isinstance(value, dict) else value


# Names that the product itself gives to a sample of stars and to a model.
ALL_STARS, HABITABLE_ZONE = "all", "habitable_zone"

Thresholds = Annotated[dict[str, Number | str], BeforeValidator(_with_base)]
EventKind = Literal["observed", "injected", "inverted", "scrambled"]


class StarSelection(Section):
    """The sample of Bryson et al. 2020, cut from the DR25 and Berger tables. `false` turns a cut off."""

    stellar: File
    supplement: File | None = None
    berger2018: File
    berger2020_inputs: File
    berger2020: File
    noisy_targets: PathText | None = None
    max_ruwe: Positive | Literal[False] = 1.2
    min_goodness_of_fit: Positive | Literal[False] = 0.99
    binary_flags: tuple[Count, ...] | Literal[False] = (0, 2)
    dwarfs_only: bool = True
    max_duty_cycle_loss: Positive | Literal[False] = 0.3
    min_duty_cycle: Positive | Literal[False] = 0.6
    min_data_span: Positive | Literal[False] = 1000.0
    complete_search_only: bool = True
    teff: Range | Literal[False] = (3900.0, 6000.0)


class Noise(Section):
    """Where each star's one-sigma depth and window function come from."""

    source: Literal["cdpp", "fits"] = "cdpp"
    folder: PathText = "fits"
    download: bool = False
    cache: PathText = "noise.zarr"
    if_missing: Literal["stop", "cdpp", "drop"] = "stop"


class Downloads(Section):
    """`mirrors` replaces the start of an address; `addresses` gives one file's whole address or local path."""

    enabled: bool = False
    mirrors: dict[str, str] = {}
    addresses: dict[str, str] = {}


class Inputs(Section):
    """The files that all catalogs share."""

    stars: File | None = None
    planets: File | None = None
    fpp: File | None = None
    detection_tables: PathText | None = None
    published: File | None = None


class EventSet(Section):
    """One run of the search. `drop` and `keep` are lists of event ids."""

    kind: EventKind
    table: File
    metrics: File | None = None
    drop: PathText | None = None
    keep: PathText | None = None


class Catalog(Section):
    """A threshold set, ready dispositions by event set, finished candidates with their search, or joined catalogs."""

    label: Name | None = None
    thresholds: Thresholds | None = None
    dispositions: dict[str, File] = {}
    injection_counts: File | None = None
    vetting_fits: File | None = None
    extrapolate_down_to: Positive | None = None
    candidates: File | None = None
    completeness: File | None = None
    star_count: Annotated[Count, Field(ge=1)] | None = None
    injections: File | None = None
    mission: Annotated[MissionSettings, shorthand("base")] | None = None
    stars: File | None = None
    joint: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [source for source in (self.thresholds, self.dispositions, self.candidates, self.joint) if source]
        if len(sources) > 1:
            raise ValueError("give only one of thresholds, dispositions, candidates and joint")
        searches = [search for search in (self.completeness, self.injections, self.mission) if search]
        if len(searches) != bool(self.candidates):
            raise ValueError("candidates go together with one of completeness, injections and mission; give both")
        if (self.candidates or self.joint) and (self.injection_counts or self.vetting_fits):
            raise ValueError("finished candidates need no injection_counts or vetting_fits; remove them")
        if self.stars and not self.candidates:
            raise ValueError("stars go with a catalog's own candidates; give them under [inputs]")
        if self.star_count and not self.completeness:
            raise ValueError("star_count is for a completeness grid that is a mean over the stars; remove it")
        if self.joint and (len(self.joint) < 2 or len(set(self.joint)) < len(self.joint)):
            raise ValueError("joint needs two or more different catalogs")
        return self


ErrorSource = Literal["by_source", "transit_fits", "stellar", "from_light_curve", "independent"]
Margin = Annotated[Number, Field(ge=0, le=0.5)]
_USUAL_MARGIN = 0.1


class Poisson(AxisSection):
    """The Poisson-likelihood fit: its sampling, and its treatment of errors. Any axis has the two keys of radius."""

    resamples: Annotated[Count, Field(ge=100, le=20_000)] = 100
    effective_samples: Annotated[Count, Field(ge=10_000, le=1_000_000)] = 10_000
    max_steps: Annotated[Count, Field(ge=100, le=1_000_000)] = 40_000
    bootstrap: Annotated[Count, Field(ge=50, le=10_000)] = 400
    radius_uncertainty: bool = False
    radius_errors: ErrorSource = "by_source"
    radius_margin: Margin = _USUAL_MARGIN
    error_budget: bool = False
    quick_look: bool = False

    @classmethod
    def kind_of(cls, key: str, value: Any) -> Any:
        """`AXIS_errors` and `AXIS_margin`."""
        return {"errors": ErrorSource, "margin": Margin}.get(key.rpartition("_")[2]) if "_" in key else None

    @property
    def errors(self) -> dict[str, ErrorSource]:
        """The source of the errors that fits allow for, by axis."""
        named = self.by_axis("_errors")
        return {axis: source for axis, source in named.items() if axis != "radius" or self.radius_uncertainty}

    def margin(self, axis: str) -> float:
        """How far outside the domain a candidate with errors on this axis still counts, as a fraction."""
        return self.by_axis("_margin").get(axis, _USUAL_MARGIN)

    def without_errors(self) -> Self:
        """The settings that take every measured value as exact."""
        return self.model_validate(
            {key: getattr(self, key) for key in Poisson.model_fields} | {"radius_uncertainty": False}
        )

    @model_validator(mode="before")
    @classmethod
    def _use_named_errors(cls, values: Any) -> Any:
        """Whoever says where the errors come from means them to be used, here or in the budget."""
        if isinstance(values, dict) and "radius_errors" in values and not values.get("error_budget"):
            return {"radius_uncertainty": True} | values
        return values


class ABC(Section):
    """ABC runs at these score cuts. Systems are fitted by it at every cut, for so many `generations`."""

    score_cuts: tuple[ScoreCut, ...] = ()
    particles: Annotated[Count, Field(ge=100, le=20_000)] = 500
    min_acceptance: Annotated[Number, Field(ge=1e-4, le=0.1)] = 0.005
    generations: Annotated[Count, Field(ge=3, le=50)] = 10


Cut = dict[str, Interval | tuple[str, ...]]


class Sweep(Section):
    """Catalogs along the line from `strict` to `lenient`, scattered about it by this share of its length."""

    catalogs: Annotated[Count, Field(ge=2, le=5000)] = 200
    strict: Thresholds = {"base": "high_reliability"}
    lenient: Thresholds = {"base": "high_completeness"}
    scatter: Annotated[Number, Field(ge=0, le=1)] = 0.1


class Simulation(Section):
    """A simulated survey in place of input files. `truth` overrides the model's starting values."""

    stars: Annotated[Count, Field(ge=2000, le=2_000_000)] = 57_015
    model: str | None = None
    truth: dict[str, Number] = {}
    subsample_scale: dict[str, Positive] = {}
    # The true ones, if they are not those that the analysis allows for.
    effects: Effects | None = None
    blind_fits: bool = False
    host_share: Annotated[Share, Field(ge=0.05)] = 1.0
    mutual_inclination: Annotated[Number, Field(ge=0, le=90)] | None = None


Boxes = dict[Identifier, Box]


class FitSettings(Section):
    """What a config says of every fit. A survey carries them as the defaults of its fits."""

    domain: Domain = Field(default_factory=Domain)
    poisson: Poisson = Field(default_factory=Poisson)
    abc: ABC = Field(default_factory=ABC)
    rates: Boxes = {}
    zone: ZoneRates = Field(default_factory=ZoneRates)
    vetting_uncertainty: bool = True
    widen_priors: bool = True

    def check_axes(self, domain: Region) -> None:
        """Raise ValueError if a setting names an axis that a fit over this domain lacks."""
        named = {f"rates.{name}.{axis}": axis for name, box in self.rates.items() for axis in box.region}
        named |= {f"poisson.{axis}_errors": axis for axis in self.poisson.errors}
        for key, axis in named.items():
            if axis not in domain:
                raise ValueError(f"{key} names no axis of the domain, which has {' and '.join(domain)}")


class Config(Effects):
    """A whole analysis. docs/configuration.md describes every key."""

    title: str = "Occurrence rates"
    note: str = ""
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 1
    score_cuts: Annotated[tuple[ScoreCut, ...], Field(min_length=1), AfterValidator(increasing)] = (0.0,)
    simulation: Simulation | None = None
    inputs: Inputs = Field(default_factory=Inputs)
    star_selection: StarSelection | None = None
    star_cuts: Cut = {}
    noise: Noise = Field(default_factory=Noise)
    downloads: Downloads = Field(default_factory=Downloads)
    events: dict[Name, EventSet] = {}
    catalogs: Annotated[dict[Name, Catalog], Field(min_length=1, max_length=12)]
    domain: Domain = Field(default_factory=Domain)
    method: Method = Field(default_factory=Method)
    poisson: Poisson = Field(default_factory=Poisson)
    abc: ABC = Field(default_factory=ABC)
    models: Annotated[dict[Name, Annotated[Model, shorthand("kind")]], Field(min_length=1)] = Field(
        default_factory=lambda: {"power_law": Model()}
    )
    rates: Boxes = {}
    subsamples: Annotated[dict[Name, Cut], Field(max_length=12)] = {}
    habitable_zone: Annotated[HabitableZone | None, SWITCH] = None
    sweep: Sweep | None = None
    estimators: dict[Name, Any] = {}

    @property
    def fit_settings(self) -> FitSettings:
        """The settings of every fit. The paper preset keeps the paper's priors as they are."""
        return FitSettings(
            domain=self.domain,
            poisson=self.poisson,
            abc=self.abc,
            rates=self.rates,
            zone=self.habitable_zone.rates if self.habitable_zone else ZoneRates(),
            vetting_uncertainty=self.method.vetting_uncertainty,
            widen_priors=self.method.preset != "paper",
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if missing := set(self.abc.score_cuts) - set(self.score_cuts):
            raise ValueError(f"abc.score_cuts has {min(missing)}, which is not in score_cuts; add it there")
        if self.inputs.stars and self.star_selection:
            raise ValueError("inputs.stars and star_selection both give the stars; remove one")
        if self.simulation and (self.inputs.stars or self.inputs.planets or self.star_selection or self.events):
            raise ValueError("simulation makes its own stars, planets and events; remove it or those inputs")
        if ALL_STARS in self.subsamples or HABITABLE_ZONE in self.models or {"poisson", "abc"} & self.estimators.keys():
            raise ValueError(
                "the subsample 'all', model 'habitable_zone' and estimators 'poisson' and 'abc' are built in"
            )
        if next(iter(self.models.values())).domain:
            raise ValueError("the first model is fitted over [domain]; give its limits there, or list another first")
        if self.companions and self.abc.score_cuts:
            raise ValueError(
                "ABC takes every radius as exact, and cannot allow for companions; set abc.score_cuts = []"
            )
        self.fit_settings.check_axes(self.domain.region)
        self._check_catalogs()
        kinds = [events.kind for events in self.events.values()]
        if kinds.count("observed") > 1:
            raise ValueError("only one event set can be of kind 'observed'")
        for section in ("catalogs", "models", "subsamples", "estimators", "events"):
            names = getattr(self, section)
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(f"two names under {section} differ only in case; rename one")
        return self

    @property
    def trend_columns(self) -> list[str]:
        """The stellar columns in which some model has a trend."""
        zone = self.habitable_zone
        entries = [*self.models.values(), *([zone.model, *zone.other_models.values()] if zone else [])]
        return list(dict.fromkeys(column for entry in entries for column in entry.stars))

    @property
    def vetted_catalogs(self) -> list[str]:
        """The catalogs that are made here from a transit search's events."""
        return [name for name, entry in self.catalogs.items() if not (entry.candidates or entry.joint)]

    def _check_catalogs(self) -> None:
        vetted = self.vetted_catalogs
        axes = tuple(self.domain.region)
        if vetted and axes != USUAL_AXES:
            raise ValueError(f"the domain has {' and '.join(axes)}, and catalogs.{vetted[0]} has period and radius")
        for name, entry in self.catalogs.items():
            for member in entry.joint:
                if member not in self.catalogs or self.catalogs[member].joint:
                    raise ValueError(f"catalogs.{name}.joint: {member!r} is not the name of a single catalog")
            is_joined = any(name in other.joint for other in self.catalogs.values())
            if self.without_each_effect and (entry.completeness or entry.injections) and not is_joined:
                raise ValueError(
                    f"catalogs.{name} has a ready completeness, to which {min(self.without_each_effect)} cannot be "
                    "added; remove that setting, or give the stars and their mission"
                )
            if len(of_one_search := [member for member in entry.joint if member in vetted]) > 1:
                raise ValueError(
                    f"catalogs.{name}.joint: {' and '.join(of_one_search)} have the same stars, which would count twice"
                )
