"""Conversion from the unit that a source declares to the schema's."""

import re

from clusterrates.errors import InputError
from clusterrates.tables.schema import RATIO

# Spellings in the archives' files, by astropy's name. Equal units are settled here, without importing astropy.
_SPELLINGS = {
    "d": "d day days",
    "h": "h hr hrs hour hours",
    "yr": "yr yrs year years",
    "K": "k kelvin",
    "AU": "au",
    "earthRad": "rearth earthrad earthradii earthradius rgeo re r⊕",
    "solRad": "rsun solrad solarradii solarradius rsol r☉",
    "jupiterRad": "rjup rjupiter juprad jupiterrad jupiterradii jupiterradius rj radj",
    "earthMass": "mearth earthmass earthmasses mgeo m⊕",
    "solMass": "msun solmass solarmass solarmasses m☉",
    "jupiterMass": "mjup jupmass jupitermass jupitermasses mj",
    "S_earth": "searth s⊕ fearth f⊕ earthflux",
    "1e-6": "ppm",
    "%": "% percent pct",
    "dex(cm/s2)": "cgs dex cm/s2 cms2 log10cm/s2 logcm/s2 dexcm/s2 log10cms2 logcms2 dexcms2 logcgs",
}
_NAMES = {spelled: name for name, spellings in _SPELLINGS.items() for spelled in spellings.split()}
# A body's name alone stands for its radius or its mass, whichever the column holds.
_BODIES = {"solar": "sol", "sun": "sol", "earth": "earth", "jupiter": "jupiter"}


def column_scale(source: str, header: str, declared: str, expected: str) -> float:
    """The factor from a column's unit to ours. If none is declared, the header may end in one, as period_hr does."""
    if not declared:
        return (_scale(ending_of(header), expected) if expected else None) or 1.0
    factor = _scale(declared, expected)
    if factor is None:
        raise InputError(
            f"{source}, column {header!r}: its unit {declared!r} cannot be converted to "
            f"{'a plain number' if expected in ('', RATIO) else expected}. Convert the column, or correct the unit."
        )
    return factor


def ending_of(header: str) -> str:
    """The unit that a header ends in, or "" if it ends in none."""
    ending = re.split(r"[_ ]", header)[-1]
    return ending if is_known(ending) else ""


def _scale(declared: str, expected: str) -> float | None:
    """The factor from one unit to the other, or None if there is none."""
    declared = _name(declared)
    expected = _name(expected)
    if declared in ("", expected):
        return 1.0
    if expected in ("", RATIO):
        if declared in ("%", "0.01"):  # FITS writes a percentage as a factor.
            return 0.01
        is_factor = re.fullmatch(r"0\.0*1|10+|1e[-+]\d\d", declared)
        has_dimension = is_known(declared) or declared.startswith("dex")
        return None if is_factor or (expected == RATIO and has_dimension) else 1.0
    if declared.casefold() == "earth" and expected == "S_earth":
        return 1.0
    if declared.casefold() in _BODIES:
        declared = _BODIES[declared.casefold()] + ("Mass" if expected.endswith("Mass") else "Rad")
    if re.search("dex|mag|dB", declared + expected):  # No factor turns a logarithm into its argument.
        return None
    from astropy import units

    try:
        return float(units.Unit(declared).to(units.Unit(expected)))
    except ValueError, TypeError:
        return None


def are_alike(unit: str, other: str) -> bool:
    """Whether two declared units are the same, however they are spelt."""
    return _name(unit) == _name(other)


def is_known(unit: str) -> bool:
    """Whether this is a usual spelling of a unit that our tables have."""
    return _name(unit) in _SPELLINGS


def _name(unit: str) -> str:
    bare = re.sub(r"[\s_()\[\]*^.-]", "", unit)
    return _NAMES.get(bare.casefold(), unit.strip(" ()[]")) if bare else ""
