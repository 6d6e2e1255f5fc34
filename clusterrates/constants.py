"""Physical constants, at the values that KeplerPORTs and Bryson et al. 2020 use."""

YEAR = 365.25  # d
SOLAR_LOGG = 4.437  # log10(cm/s²)
SOLAR_TEFF = 5778.0  # K
# The Sun's value in each stellar column that has a usual name. Age is in Gyr.
SUN = {"teff": SOLAR_TEFF, "logg": SOLAR_LOGG, "feh": 0.0, "mass": 1.0, "radius": 1.0, "luminosity": 1.0, "age": 4.57}
SOLAR_RADIUS_IN_AU = 6.9598e10 / 1.49598e13
EARTH_IN_SOLAR_RADII = 6378137 / 696000000
# Candidates' radii use Earth's polar radius, as in Bryson et al. 2020. It is 0.3% from the one above.
EARTH_RADII_PER_SOLAR_RADIUS = 695_700 / 6356.8
