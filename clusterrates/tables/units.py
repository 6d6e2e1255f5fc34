"""Conversion from the unit that a file declares to the schema's."""

import re

# Spellings in the archives' files, by astropy's name. Equal units are settled here, without importing astropy.
_SPELLINGS = {
    "d": "d day days",
    "h": "h hr hrs hour hours",
    "yr": "yr year years",
    "K": "k kelvin",
    "AU": "au",
    "earthRad": "rearth earthrad earthradii earthradius rgeo re r⊕",
    "solRad": "rsun solrad solarradii solarradius rsol r☉",
    "jupiterRad": "rjup rjupiter juprad jupiterrad jupiterradii rj",
    "solMass": "msun solmass solarmass solarmasses",
    "1e-6": "ppm",
    "%": "% percent",
    "dex(cm/s2)": "cgs dex cm/s2 cms2 log10cm/s2 logcm/s2 dexcm/s2 log10cms2 logcms2 dexcms2 logcgs",
}
_NAMES = {spelled: name for name, spellings in _SPELLINGS.items() for spelled in spellings.split()}


def scale(declared: str, expected: str) -> float | None:
    """The factor from one unit to the other, or None if there is none."""
    declared, expected = _name(declared), _name(expected)
    if not expected:
        if declared in ("%", "0.01"):  # FITS writes a percentage as a factor.
            return 0.01
        return None if re.fullmatch(r"0\.0*1|10+|1e[-+]\d\d", declared) else 1.0
    if declared in ("", expected):
        return 1.0
    if re.search("dex|mag|dB", declared + expected):  # No factor turns a logarithm into its argument.
        return None
    from astropy import units

    try:
        return float(units.Unit(declared).to(units.Unit(expected)))
    except (ValueError, TypeError):
        return None


def _name(unit: str) -> str:
    bare = re.sub(r"[\s_()\[\]*^.-]", "", unit)
    return _NAMES.get(bare.casefold(), unit.strip(" ()[]")) if bare else ""
