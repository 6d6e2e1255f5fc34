"""Physical constants, at the values that KeplerPORTs and Bryson et al. 2020 use."""

YEAR = 365.25  # d
SOLAR_LOGG = 4.437  # log10(cm/s²)
SOLAR_TEFF = 5778.0  # K
SOLAR_RADIUS_IN_AU = 6.9598e10 / 1.49598e13
EARTH_IN_SOLAR_RADII = 6378137 / 696000000
# Candidates' radii use Earth's polar radius, as in Bryson et al. 2020. It is 0.3% from the one above.
EARTH_RADII_PER_SOLAR_RADIUS = 695_700 / 6356.8
