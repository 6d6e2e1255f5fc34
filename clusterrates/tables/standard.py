"""The tables that every stage agrees on."""

from dataclasses import replace

from clusterrates.axes import axis_named
from clusterrates.tables.schema import RATIO, Column, Schema

# Transit durations, in hours, of the star table's columns of noise, cdpp_01p5 to cdpp_15p0.
DURATIONS = (1.5, 2.0, 2.5, 3.0, 3.5, 4.5, 5.0, 6.0, 7.5, 9.0, 10.5, 12.0, 12.5, 15.0)
CDPP = tuple(f"cdpp_{hours:04.1f}".replace(".", "p") for hours in DURATIONS)
LIMB_DARKENING = tuple(f"limb_darkening_{order}" for order in (1, 2, 3, 4))

STAR_ID = Column("star_id", "integer")
EVENT_ID = Column("event_id", "id")
PERIOD = Column("period", unit="d", positive=True)
SCORE = Column("score", unit=RATIO, required=False, low=0, high=1)
# Of a transit. Only its ratio between a star's planets is used, so it may have any one unit.
DURATION = Column("duration", "any", required=False)
# In a table that joins planets to their stars, `radius` may be either's.
PLANET_RADIUS = Column(
    "radius",
    unit="R_earth",
    positive=True,
    meaning="the planet's radius, not its star's",
    rivals=r"(?!.*(err|ratio|plus|minus))(.*prad.*|pl(anet)?rad.*|rad(ius)?(p|pl|planet)|rp(l|lanet)?(e|earth|j|jup)?)",
)
STAR_RADIUS = Column(
    "radius",
    unit="R_sun",
    positive=True,
    meaning="the star's radius",
    rivals=r"(koi)?srad|strad|rstar|(star|stellar|host)rad(ius)?",
)
PLANET_MASS = Column(
    "mass",
    unit="M_earth",
    positive=True,
    meaning="the planet's mass or M sin i, not its star's",
    rivals=r"(?!.*(err|ratio|plus|minus))(.*m2?sini.*|pl(anet)?b?mass.*|mass(p|pl|planet)|mp(l|lanet)?)",
)
RADIUS_RATIO = Column("radius_ratio", unit=RATIO, low=0, meaning="the planet's radius divided by its star's")


def axis_column(axis: str) -> Column:
    """The column of a survey's axis. Models work in its logarithm, so it must be positive."""
    with_rivals = {column.name: column for column in (PLANET_RADIUS, PLANET_MASS)}
    return with_rivals.get(axis, Column(axis, unit=axis_named(axis).unit, positive=True))


# The usual names of an id that a table of stars, or of their planets, has.
STAR_ID_ALIASES = {"star_id": ("kepid", "KIC")}

STARS = Schema(
    "stars",
    (
        STAR_ID,
        STAR_RADIUS,
        Column("radius_plus", unit="R_sun", required=False),
        Column("radius_minus", unit="R_sun", required=False),
        Column("logg", unit="log10(cm/s2)", low=-1, high=9),
        Column("teff", unit="K", required=False, low=1000, high=100_000),
        *(Column(name) for name in LIMB_DARKENING),
        Column("data_span", unit="d", low=0),
        Column("duty_cycle", unit=RATIO, low=0, high=1),
        Column("cdpp_slope_long"),
        Column("cdpp_slope_short"),
        *(Column(name, unit="ppm", required=False, low=0) for name in CDPP),
    ),
    key=("star_id",),
)

# Threshold-crossing events, as the search pipeline measured them.
EVENTS = Schema(
    "events",
    (
        EVENT_ID,
        STAR_ID,
        PERIOD,
        Column("mes", low=0),
        Column("expected_mes", required=False),
        replace(PLANET_RADIUS, positive=False, low=0),
        replace(RADIUS_RATIO, required=False),
    ),
    key=("event_id",),
)

# One catalog's verdict on each event.
DISPOSITIONS = Schema(
    "dispositions",
    (EVENT_ID, Column("passed", "flag"), SCORE, Column("not_transit_like", "flag", required=False)),
    key=("event_id",),
)

# Transit fits of observed events (Kepler's KOIs), named by event_id or by star_id and planet_number.
PLANETS = Schema(
    "planets",
    (
        STAR_ID,
        Column("event_id", "id", required=False),
        Column("planet_number", required=False, low=0),
        Column("name", "text", required=False),
        PERIOD,
        Column("mes", low=0),
        RADIUS_RATIO,
        Column("radius_ratio_plus", unit=RATIO, required=False),
        Column("radius_ratio_minus", unit=RATIO, required=False),
        DURATION,
        SCORE,
        Column("fpp", unit=RATIO, required=False, low=0, high=1),
    ),
)

FPP = Schema(
    "false-positive probabilities",
    (Column("name", "text"), Column("period", unit="d", required=False), Column("fpp", unit=RATIO, low=0, high=1)),
    key=("name",),
)

INJECTION_COUNTS = Schema(
    "injection counts",
    (
        Column("period_lo", unit="d", low=0),
        Column("period_hi", unit="d", low=0),
        Column("expected_mes_lo", low=0),
        Column("expected_mes_hi", low=0),
        Column("recovered", "integer", low=0),
        Column("passed", "integer", low=0),
    ),
    key=("period_lo", "expected_mes_lo"),
)

VETTING_FITS = Schema(
    "vetting fits",
    (
        Column("catalog", "text"),
        Column("score_cut", low=0, high=1),
        Column("surface", "text"),
        Column("parameter", "text"),
        Column("median"),
        Column("plus", required=False),
        Column("minus", required=False),
    ),
    key=("catalog", "score_cut", "surface", "parameter"),
)

RATES = Schema(
    "published rates",
    (
        Column("method", "text"),
        Column("catalog", "text"),
        Column("score_cut", low=0, high=1),
        Column("reliability", "flag"),
        Column("quantity", "text"),
        Column("median"),
        Column("plus", low=0),
        Column("minus", low=0),
    ),
    key=("method", "catalog", "score_cut", "reliability", "quantity"),
)
